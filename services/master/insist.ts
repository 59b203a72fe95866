import { LogError } from "../../libs/bus/index.ts";
import { pause } from "../../libs/platform/index.ts";
import { RequestError } from "../../libs/protocol/index.ts";
import { reportFailure, type Term } from "./term.ts";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 10_000;

/** An outage of the log or the history says nothing about the work. */
export function isOutage(error: unknown): boolean {
  return error instanceof RequestError && (error.code === "unavailable" || error.cause instanceof LogError);
}

/** Tries `work` until it succeeds, fails for a lasting reason, or the signal fires. */
export async function insist<Result>(
  term: Term,
  signal: AbortSignal,
  task: string,
  work: () => Promise<Result>,
  isPassing: (error: unknown) => boolean = isOutage,
): Promise<Result> {
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    signal.throwIfAborted();
    try {
      return await work();
    } catch (error) {
      if (!isPassing(error)) throw error;
      reportFailure(term, task, error);
      await pause(term.clock, pauseMs, signal);
    }
  }
}
