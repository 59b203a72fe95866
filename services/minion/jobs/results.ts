import { encode, MAX_EVENT_BYTES, type MinionEvent, type RunResult } from "../../../libs/protocol/index.ts";

export function describeUnsendable(problem: string): string {
  return `The job ran, but its return can't be sent: ${problem}`;
}

/** Encodes an event that holds a result. A value that can't travel is replaced by a failure that says why. */
export function encodeResult(event: MinionEvent & RunResult): Uint8Array {
  let problem: string;
  try {
    const bytes = encode(event);
    if (bytes.length <= MAX_EVENT_BYTES) return bytes;
    problem = `it takes ${bytes.length} bytes, and the limit is ${MAX_EVENT_BYTES}`;
  } catch (error) {
    problem = (error as Error).message;
  }
  const value = `ERROR: ${describeUnsendable(problem)}`;
  return encode({ ...event, value, retcode: event.retcode || 1, success: false, outputter: undefined });
}
