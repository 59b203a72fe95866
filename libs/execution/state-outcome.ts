import type { Dict } from "../python/index.ts";
import type { StateContext, StateResult } from "./context.ts";
import { ExecutionError } from "./errors.ts";

export function unchanged(comment: string): StateResult {
  return { result: true, comment };
}

/** A change that was made or, in test mode, is due. */
export function changed(context: StateContext, comment: string, changes: Dict): StateResult {
  return { result: context.test ? null : true, comment, changes };
}

/** Why something failed, for a state's comment. */
export function failureComment(error: unknown): string {
  if (error instanceof ExecutionError) return error.message;
  return `An exception occurred in this state: ${error instanceof Error ? error.message : String(error)}`;
}

function isSystemError(error: unknown): error is NodeJS.ErrnoException {
  return error instanceof Error && "syscall" in error;
}

/** Turns an expected failure of one part of a state into a result, so that the other parts go on. */
export async function attempt(step: () => StateResult | Promise<StateResult>): Promise<StateResult> {
  try {
    return await step();
  } catch (error) {
    if (error instanceof ExecutionError || isSystemError(error))
      return { result: false, comment: error.message };
    throw error;
  }
}
