import type { MinionHost, Need, RunMode } from "../../../libs/execution/index.ts";
import type { Call } from "../../../libs/protocol/index.ts";
import type { Dict } from "../../../libs/python/index.ts";
import { localClaims } from "../../../libs/site/index.ts";
import { builtins, type CallResult, executeCall, type Job } from "../runtime/index.ts";

const MODES: readonly RunMode[] = ["quick", "supervised", "isolated"];

/** The names that the site's own modules claim. */
export function siteModulesOf(host: MinionHost): string[] {
  return [...(host.siteSummary?.()?.modules ?? []), ...localClaims(host.opts)];
}

/** The most careful mode that any of the calls needs. */
export async function modeOf(calls: readonly Call[], host: MinionHost): Promise<RunMode> {
  let rank = 0;
  const siteModules = siteModulesOf(host);
  for (const call of calls) {
    const mode = await builtins.modeOf(call, siteModules).catch(() => "supervised" as const);
    rank = Math.max(rank, MODES.indexOf(mode));
  }
  return MODES[rank] ?? "isolated";
}

/** Whether the master's nodegroups and state settings bear on the calls. */
export async function needsMasterSettings(calls: readonly Call[]): Promise<boolean> {
  // A module that fails to load is reported by its call.
  for (const call of calls)
    if ((await builtins.needsOf(call).catch((): Need[] => [])).includes("masterSettings")) return true;
  return false;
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
  let reboot: CallResult["reboot"];
  for (const call of calls) {
    if (job.signal.aborted) break;
    const result = await executeCall(jobHost, job, call);
    // Salt keeps only the last return of a function that is named twice.
    let key = call.fun;
    for (let repeat = 2; value.has(key); repeat++) key = `${call.fun} (${repeat})`;
    value.set(key, result.value);
    retcode ||= result.retcode;
    reboot = result.reboot ?? reboot;
  }
  return { value, retcode, success: retcode === 0, reboot };
}
