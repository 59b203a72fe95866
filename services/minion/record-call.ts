import { type Call, PART_BYTES, type Scheduled, sudoUserIn } from "../../libs/protocol/index.ts";
import { encodeResult } from "./jobs/results.ts";
import type { CallResult } from "./runtime/index.ts";
import type { MinionSecrets } from "./store/secrets.ts";

export interface EndedCall {
  readonly jid: string;
  readonly call: Call;
  readonly startedAt: number;
  readonly durationMs: number;
  readonly killed: string | undefined;
  readonly result: CallResult;
}

const TOO_LARGE = `It took over ${PART_BYTES / 1024} KiB, and is not recorded.`;

/** The event that makes a `brine-call` a job. It is one message, since only the daemon can wait for room in the log. */
export function encodeCall({ result, ...ended }: EndedCall, secrets: MinionSecrets): Uint8Array {
  const { value, retcode, success, outputter } = result;
  const caller = { sudoUser: sudoUserIn(process.env) };
  const event: Scheduled = {
    type: "scheduled",
    name: "brine-call",
    caller,
    ...ended,
    ...secrets.maskCall(ended.jid, ended.call),
    value,
    retcode,
    success,
    outputter,
  };
  const whole = encodeResult(event, secrets);
  if (whole.length <= PART_BYTES) return whole;
  const withoutValue = { ...event, value: TOO_LARGE, outputter: undefined };
  const shorter = encodeResult(withoutValue, secrets);
  if (shorter.length <= PART_BYTES) return shorter;
  return encodeResult(
    {
      ...withoutValue,
      call: { fun: ended.call.fun, args: [TOO_LARGE], kwargs: new Map() },
      sealedCalls: undefined,
    },
    secrets,
  );
}
