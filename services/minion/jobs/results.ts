import { encode, MAX_EVENT_BYTES, type MinionEvent, type RunResult } from "../../../libs/protocol/index.ts";
import { dict, float, isDict, type Value } from "../../../libs/python/index.ts";
import type { CallResult } from "../runtime/index.ts";
import type { MinionSecrets } from "../store/secrets.ts";

/** Adds how the job ended to what it had put out by then. In a state run's return, that is a last, failed state. */
export function withEnding({ value, outputter }: CallResult, name: string, text: string): Value {
  if (!isDict(value)) return typeof value === "string" && value !== "" ? `${value}\n${text}` : text;
  if (outputter !== "highstate") return new Map([...value, [name, text]]);
  // A parallel state that didn't finish leaves a gap in the numbers.
  const last = [...value.values()].reduce<number>(
    (highest, state) => Math.max(highest, (isDict(state) && Number(state.get("__run_num__"))) || 0),
    0,
  );
  const state = dict({
    name,
    changes: new Map(),
    result: false,
    comment: text,
    __sls__: null,
    __run_num__: last + 1,
    duration: float(0),
    __id__: name,
  });
  return new Map([...value, [`job_|-${name}_|-${name}_|-ended`, state]]);
}

export function describeUnsendable(problem: string): string {
  return `The job ran, but its return can't be sent: ${problem}`;
}

/** Masks and encodes an event that holds a result. A value that can't travel is replaced by a failure that says why. */
export function encodeResult(event: Extract<MinionEvent, RunResult>, secrets: MinionSecrets): Uint8Array {
  let problem: string;
  try {
    const bytes = encode(secrets.maskResult(event));
    if (bytes.length <= MAX_EVENT_BYTES) return bytes;
    problem = `it takes ${bytes.length} bytes, and the limit is ${MAX_EVENT_BYTES}`;
  } catch (error) {
    problem = (error as Error).message;
  }
  const value = `ERROR: ${describeUnsendable(problem)}`;
  return encode({ ...event, value, retcode: event.retcode || 1, success: false, outputter: undefined });
}
