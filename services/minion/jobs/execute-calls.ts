import type { MinionHost, RunMode } from "../../../libs/execution/index.ts";
import type { Call } from "../../../libs/protocol/index.ts";
import type { Dict } from "../../../libs/python/index.ts";
import { type CallResult, executeCall, findFunction, type Job } from "../runtime/index.ts";

const MODES: readonly RunMode[] = ["quick", "supervised", "isolated"];

/** The most careful mode that any of the calls needs. An unknown function fails at once, so it is quick. */
export async function modeOf(calls: readonly Call[], opts: Dict): Promise<RunMode> {
  let rank = 0;
  for (const { fun, kwargs } of calls) {
    const mode = await findFunction(fun, opts, kwargs).then(
      (found) => found?.mode ?? "quick",
      () => "supervised" as const,
    );
    rank = Math.max(rank, MODES.indexOf(mode));
  }
  return MODES[rank] ?? "isolated";
}

const MAY_MATCH_OR_RENDER = /^(state\.|match\.|(mine\.(update|send)|cp\.get_template|slsutil\.renderer)$)/;

/** Whether the master's nodegroups and state settings bear on the calls. */
export function usesSharedSettings(calls: readonly Call[]): boolean {
  return calls.some(({ fun, kwargs }) => MAY_MATCH_OR_RENDER.test(fun) || kwargs.has("template"));
}

/** Runs a job's calls in order. A compound command's return is keyed by function, and fails if any does. */
export async function executeCalls(
  jobHost: MinionHost,
  job: Job,
  calls: readonly Call[],
): Promise<CallResult> {
  const [first] = calls;
  if (first && calls.length === 1) return executeCall(jobHost, job, first);
  const value: Dict = new Map();
  let retcode = 0;
  for (const call of calls) {
    if (job.signal.aborted) break;
    const result = await executeCall(jobHost, job, call);
    // Salt keeps only the last return of a function that is named twice.
    let key = call.fun;
    for (let repeat = 2; value.has(key); repeat++) key = `${call.fun} (${repeat})`;
    value.set(key, result.value);
    retcode ||= result.retcode;
  }
  return { value, retcode, success: retcode === 0 };
}
