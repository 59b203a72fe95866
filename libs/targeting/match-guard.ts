import { TimeLimitError, withTimeLimit } from "../python/index.ts";
import { quoted, TargetError } from "./errors.ts";

const MATCH_LIMIT_MS = 500;
/** Many times what an honest term costs, so that a large fleet on a busy master is not refused. */
const ALLOWANCE_PER_TERM_MS = 0.05;

let guarding = false;
let runningPattern: string | undefined;

/** Runs a match that might take very long, under the fleet's time limit if there is one, else under its own. */
export function guardMatch(pattern: string, match: () => boolean): boolean {
  return guardFleet(0, () => {
    const outer = runningPattern;
    runningPattern = pattern;
    const result = match();
    runningPattern = outer;
    return result;
  });
}

/** One time limit for `termCount` evaluations of terms. */
export function guardFleet<T>(termCount: number, work: () => T): T {
  if (guarding) return work();
  guarding = true;
  try {
    return withTimeLimit(MATCH_LIMIT_MS + Math.round(termCount * ALLOWANCE_PER_TERM_MS), work);
  } catch (error) {
    if (!(error instanceof TimeLimitError)) throw error;
    const culprit = runningPattern === undefined ? "it" : `the pattern ${quoted(runningPattern)}`;
    throw new TargetError(
      `Bad target: matching ${culprit} took longer than the time limit of ${error.limitMs} ms.\n` +
        "Simplify the pattern: in a regex, nested or overlapping repeats such as (a+)+ can backtrack without end.",
      { cause: error },
    );
  } finally {
    guarding = false;
    runningPattern = undefined;
  }
}
