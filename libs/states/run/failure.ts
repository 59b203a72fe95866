import { ExecutionError, UnknownKeywordsError } from "../../execution/index.ts";

/** Why a call failed, for a comment or a message. Of arguments it gives names only, as values may be secret. */
export function describeFailure(error: unknown): string {
  if (error instanceof UnknownKeywordsError) {
    return `The following keyword arguments are not valid: ${error.keywords.join(", ")}`;
  }
  if (error instanceof ExecutionError) return error.message;
  return `An exception occurred in this state: ${error instanceof Error ? error.message : String(error)}`;
}
