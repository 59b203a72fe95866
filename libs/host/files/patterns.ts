import { ExecutionError } from "../../execution/index.ts";
import {
  compilePythonRegex,
  PythonRegexError,
  type RegexFlags,
  TimeLimitError,
  withTimeLimit,
} from "../../python/index.ts";

const REGEX_LIMIT_MS = 5000;

export function compilePattern(source: string, flags: RegexFlags = {}, extraFlags = ""): RegExp {
  const regex = compilePythonRegex(source, flags);
  return extraFlags ? new RegExp(regex, regex.flags + extraFlags) : regex;
}

/** Wraps all work with a user's regular expressions, from compiling to the last match. */
export function limitingTime<T>(work: () => T): T {
  try {
    return withTimeLimit(REGEX_LIMIT_MS, work);
  } catch (cause) {
    if (cause instanceof PythonRegexError) {
      throw new ExecutionError(`Invalid regular expression: ${cause.message}`, { cause });
    }
    if (!(cause instanceof TimeLimitError)) throw cause;
    throw new ExecutionError(
      `The regular expression ran for over ${REGEX_LIMIT_MS / 1000} s and was stopped. Avoid nested repeats such as (a+)+.`,
      { cause },
    );
  }
}

export function escapePattern(literal: string): string {
  return literal.replace(/[\\^$.*+?()[\]{}|#\s-]/g, "\\$&");
}
