import type { Published } from "../events/job-events.ts";
import type { RecordLine, Stepped } from "../events/orchestration-events.ts";
import { MASTER_NAME } from "../requests/rights.ts";
import type { Run } from "./run.ts";

/** Who has a run of the job. An orchestration has one, which is the master's. */
export function rosterOf({ roster, orchestration }: Pick<Published, "roster" | "orchestration">): string[] {
  return orchestration ? [MASTER_NAME] : roster;
}

export function applyStep(run: Run, { step, child, summary }: Stepped, time: number): Run {
  if (run.outcome !== "running" || !step) return run;
  let news = child === undefined ? "began" : `runs as job ${child}`;
  if (summary) news = summary.result === null ? "would act" : summary.result ? "succeeded" : "failed";
  return { ...run, reason: `step ${step.id} (${step.fun}) ${news}`, steppedAt: time };
}

export function foldRecord(record: Map<string, RecordLine>, event: Stepped, time: number): void {
  const line = record.get(event.key) ?? { beganAt: time, child: event.child };
  // A copy, since the bytes are a view of all that came off the socket with them.
  const sealedResult = line.sealedResult ?? (event.sealedResult && Buffer.from(event.sealedResult));
  record.set(event.key, { ...line, sealedResult });
}
