import { type Batch, provablyNeverRan } from "../../../../libs/protocol/index.ts";
import type { Plan, PlannedJob } from "./plan.ts";

/** Each stage of a ramp ends before the next begins; the last size is a window that slides. */
export function batchRoom(
  plan: Plan,
  job: PlannedJob,
  batch: Batch,
): { slots: number; stop: string | undefined } {
  let [reached, inFlight, errors] = [0, 0, 0];
  for (const run of job.runs.values()) {
    if (run.startBy === undefined || provablyNeverRan(run.outcome)) continue;
    reached++;
    const endedAt =
      (run.finishedAt === undefined ? Number.POSITIVE_INFINITY : plan.circumstances.timeOf(run.finishedAt)) +
      // A host that was to reboot has had its time.
      (run.outcome === "lost" && !run.reboot ? plan.circumstances.lostGraceMs : 0);
    if (
      run.outcome === "failed" ||
      run.outcome === "killed" ||
      (run.outcome === "lost" && plan.hasCome(endedAt))
    )
      errors++;
    const isFree =
      run.outcome !== "lost" && batch.waitSeconds === 0
        ? run.finishedAt !== undefined
        : plan.hasCome(endedAt + batch.waitSeconds * 1000);
    if (!isFree) inFlight++;
  }
  if (batch.maxErrors !== undefined && errors >= Math.max(batch.maxErrors, 1)) {
    return {
      slots: 0,
      stop: `the error budget was spent (${errors} ${errors === 1 ? "minion" : "minions"} erred)`,
    };
  }
  let stageStart = 0;
  for (const [stage, size] of batch.sizes.entries()) {
    const isLast = stage === batch.sizes.length - 1;
    if (isLast || reached < stageStart + size) {
      const earlierStageBusy = reached === stageStart && inFlight > 0;
      return {
        slots: earlierStageBusy ? 0 : isLast ? size - inFlight : stageStart + size - reached,
        stop: undefined,
      };
    }
    stageStart += size;
  }
  return { slots: 0, stop: undefined };
}
