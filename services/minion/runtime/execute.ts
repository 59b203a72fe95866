import { getSystemErrorMap } from "node:util";
import {
  ExecutionError,
  type ExecutionFunction,
  InvalidArgumentsError,
  type MinionHost,
  UnknownFunctionError,
  UnknownKeywordsError,
  usageOf,
} from "../../../libs/execution/index.ts";
import { errorCode, JobAbort } from "../../../libs/host/system/index.ts";
import type { Call } from "../../../libs/protocol/index.ts";
import { isDict, isTruthy, pythonStr, type Value } from "../../../libs/python/index.ts";
import { createContext, type Job } from "../../../libs/site/index.ts";
import type { CallResult } from "./call-result.ts";

/** Runs one function to its return. Never rejects: a failure is a return too, in Salt's words. */
export async function executeCall(host: MinionHost, job: Job, call: Call): Promise<CallResult> {
  let found: ExecutionFunction | undefined;
  const context = createContext(host, job);
  try {
    found = await context.catalog.findFunction(call.fun);
    if (!found) throw new UnknownFunctionError(call.fun);
    const value = await found.invoke(call.args, call.kwargs, context);
    const retcode = context.retcode || (reportsFailure(value) ? 1 : 0);
    const { outputter } = found;
    return { value, retcode, success: retcode === 0, ...(outputter && { outputter }), ...context.afterwards };
  } catch (error) {
    const failed = { retcode: 1, success: false };
    if (
      error instanceof UnknownFunctionError &&
      error.message === new UnknownFunctionError(call.fun).message
    ) {
      return { value: error.message, ...failed, unknownFunction: true };
    }
    return { value: failureReturn(error, call, found), ...failed };
  } finally {
    context.site.close();
  }
}

function reportsFailure(value: Value): boolean {
  return isDict(value) && ["result", "success"].some((key) => value.has(key) && !isTruthy(value.get(key)));
}

/** What the operator gets in place of a value. */
function failureReturn(error: unknown, { fun, kwargs }: Call, found: ExecutionFunction | undefined): string {
  if (error instanceof UnknownKeywordsError) {
    // Salt shows the values too. Only the operator's own are safe to show: an inner call's may come from pillar.
    const shown = error.keywords.map((key) =>
      kwargs.has(key) ? `${key}=${pythonStr(kwargs.get(key) ?? null)}` : key,
    );
    return `ERROR executing '${fun}': ${new UnknownKeywordsError(shown).message}`;
  }
  if (error instanceof InvalidArgumentsError) {
    return `Passed invalid arguments to ${fun}: ${error.message}\n\n${found ? usageOf(fun, found) : ""}`;
  }
  if (!(error instanceof Error)) return `The minion function caused an exception: ${String(error)}`;
  if ("syscall" in error) return `ERROR: ${describeSystemError(error)}`;
  const expected = error instanceof ExecutionError || error instanceof JobAbort;
  if (expected || errorCode(error) === "ABORT_ERR") return `ERROR: ${error.message}`;
  return `The minion function caused an exception: ${error.name}: ${error.message}`;
}

/** In Python's wording, which scripts match on: `[Errno 2] No such file or directory: '/x'`. */
function describeSystemError({
  errno = 0,
  path,
  message,
}: Error & { errno?: number; path?: string }): string {
  const reason = getSystemErrorMap()
    .get(errno)?.[1]
    .replace(/^./, (initial) => initial.toUpperCase());
  return reason && path ? `[Errno ${-errno}] ${reason}: '${path}'` : message;
}
