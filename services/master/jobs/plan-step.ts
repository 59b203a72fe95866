import { isUnsent, type Step } from "../../../libs/protocol/index.ts";
import { checkAlive } from "./plan/liveness.ts";
import { type Circumstances, Plan, type PlannedJob } from "./plan/plan.ts";
import { releaseOrSettle } from "./plan/releases.ts";
import { renewIfOwed, watchWindow, windowOf } from "./plan/windows.ts";

/**
 * Decides a job's next step, and when to look again if nothing else happens. It reads no clock and does no I/O,
 * so a master that starts from the log carries on where another stopped.
 */
export function planStep(
  job: PlannedJob,
  circumstances: Circumstances,
): { step: Step | undefined; wakeAt: number } {
  // The orchestrator drives those.
  if (job.published.orchestration) return { step: undefined, wakeAt: Number.POSITIVE_INFINITY };
  const plan = new Plan(circumstances);
  const unsent: string[] = [];
  for (const [minion, run] of job.runs) {
    if (isUnsent(run)) unsent.push(minion);
    else if (run.outcome === "pending") watchWindow(plan, minion, run, job);
    else if (run.outcome === "running") checkAlive(plan, minion, run);
    if (run.outcome === "running" && circumstances.waiting.has(minion))
      renewIfOwed(plan, minion, run, windowOf(minion, run, job, circumstances));
  }
  if (unsent.length > 0) releaseOrSettle(plan, unsent, job);
  const { verdicts, wakeAt } = plan;
  const release = plan.release(job.published.timeoutSeconds * 1000);
  return {
    step: release || verdicts.size > 0 ? { release, verdicts: Array.from(verdicts.values()) } : undefined,
    wakeAt,
  };
}
