import { MAX_MESSAGE_BYTES } from "../../../libs/bus/index.ts";
import { ExecutionError } from "../../../libs/execution/index.ts";
import { encode, type Method, type MinionEvent, RequestError } from "../../../libs/protocol/index.ts";
import type { Patience, Uplink } from "../link/uplink.ts";

export type AskMaster = <Request, Reply>(
  method: Method<Request, Reply>,
  request: NoInfer<Request>,
  patience?: Patience,
) => Promise<Reply>;

/** Rides out a restart of the broker or the master, and a whole fleet's asking at once, so that a state run survives. */
const PATIENT: Patience = { timeoutMs: 30_000, waitMs: 8000, busyMs: 600_000 };
export const FAIL_FAST: Patience = { timeoutMs: 5000 };

function asExecutionError(error: unknown): never {
  throw error instanceof RequestError ? new ExecutionError(error.message, { cause: error }) : error;
}

export function askerOver(uplink: Uplink): AskMaster {
  // With no connection at all there is nothing to wait for.
  return (method, request, patience = uplink.line ? PATIENT : FAIL_FAST) =>
    uplink.ask(method, request, patience).catch(asExecutionError);
}

export type Facts = MinionEvent & { type: "grains" | "mine" };

/** The size of facts that are too large for the log. */
export function oversizeOf(event: Facts): number | undefined {
  const { length } = encode(event);
  return length > MAX_MESSAGE_BYTES ? length : undefined;
}

export async function recordFacts(uplink: Uplink, event: Facts): Promise<void> {
  await uplink
    .record(event.type, encode(event), { timeoutMs: 3000, waitMs: uplink.line ? PATIENT.waitMs : 0 })
    .catch(asExecutionError);
}
