import { ExecutionError } from "../../execution/index.ts";
import { compilePythonRegex, type RegexFlags } from "../../python/index.ts";

/** A pattern that a caller gave, so a faulty one is an expected failure. */
export function compileRegex(pattern: string, flags: RegexFlags = {}): RegExp {
  try {
    return compilePythonRegex(pattern, flags);
  } catch (cause) {
    throw new ExecutionError(cause instanceof Error ? cause.message : String(cause), { cause });
  }
}
