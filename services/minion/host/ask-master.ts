import { MAX_MESSAGE_BYTES } from "../../../libs/bus/index.ts";
import { ExecutionError } from "../../../libs/execution/index.ts";
import { encode, type Method, type MinionEvent, RequestError } from "../../../libs/protocol/index.ts";
import type { Patience, Uplink } from "../link/uplink.ts";

export type AskMaster = <Request, Reply>(
  method: Method<Request, Reply>,
  request: NoInfer<Request>,
  patience?: Patience,
) => Promise<Reply>;

/** Rides out a restart of the broker or the master, so that a state run in progress survives one. */
const PATIENT: Patience = { timeoutMs: 30_000, waitMs: 8000 };
export const FAIL_FAST: Patience = { timeoutMs: 5000 };

function asExecutionError(error: unknown): never {
  throw error instanceof RequestError ? new ExecutionError(error.message, { cause: error }) : error;
}

export function askerOver(uplink: Uplink): AskMaster {
  // With no connection at all there is nothing to wait for.
  return (method, request, patience = uplink.line ? PATIENT : FAIL_FAST) =>
    uplink.ask(method, request, patience).catch(asExecutionError);
}

export async function recordFacts(
  uplink: Uplink,
  event: MinionEvent & { type: "grains" | "mine" },
): Promise<void> {
  const bytes = encode(event);
  if (bytes.length > MAX_MESSAGE_BYTES) {
    throw new ExecutionError(
      `This minion's ${event.type} would take ${bytes.length} bytes, and the limit is ${MAX_MESSAGE_BYTES}. Store less.`,
    );
  }
  await uplink
    .record(event.type, bytes, { timeoutMs: 3000, waitMs: uplink.line ? PATIENT.waitMs : 0 })
    .catch(asExecutionError);
}
