import { type FoundJob, lookUp } from "../../client/look-up.ts";
import { optional, text } from "../../execution/index.ts";
import type { Requester, StoredRun } from "../../protocol/index.ts";
import { dict } from "../../python/index.ts";
import { defineQuery } from "../runner.ts";
import { findJob, isoTime } from "./description.ts";
import { reasonedGroups } from "./reasoning.ts";

export const explain = defineQuery({
  doc:
    "Why a minion was on or off a job's roster, as decided when it was published, and what happened when.\n" +
    "With or without a minion, it shows the steps and events that caused the job.",
  right: "history",
  params: { jid: text, minion: optional(text) },
  async run({ jid, minion }, context) {
    const job = await findJob(context, jid, { selection: true, minion: minion ?? "" });
    if (!job) return dict();
    const caused_by = job.cause && (await causesOf(job, context.host));
    const { run, why, terms, timeline: moments } = explainRun(job, minion ?? "");
    const timeline = moments.map(({ at, what }) => `${at} ${what}`);
    if (minion === undefined) return dict({ jid, caused_by, timeline });
    return dict({
      jid,
      minion,
      caused_by,
      target: job.selection?.expanded,
      on_roster: run !== undefined,
      why,
      terms: terms?.join("\n"),
      outcome: run?.outcome,
      reason: run?.reason,
      timeline,
    });
  },
});

const MAX_CAUSES = 20;

/** The nearest first, as far back as the history has them and the asker may see. */
export async function causesOf(job: FoundJob, host: Requester): Promise<string[]> {
  const lines: string[] = [];
  for (let { cause } = job; cause && lines.length < MAX_CAUSES; ) {
    const from = cause.jid === undefined ? "" : `, from job ${cause.jid}`;
    lines.push(
      cause.kind === "step"
        ? `step ${cause.id} of orchestration ${cause.jid}`
        : `${cause.reaction}, reacting to the event ${cause.tag} of ${isoTime(cause.time)} (sequence ${cause.sequence}${from})`,
    );
    cause = (await lookUp(host, cause.jid ?? "", { minion: "" })).job?.cause;
  }
  return lines;
}

/** The job must have been looked up with its selection. */
export function explainRun(job: FoundJob, minion: string) {
  const run = job.runs.find((each) => each.minion === minion);
  const group =
    job.selection && reasonedGroups(job.selection).find(({ minions }) => minions.includes(minion));
  const undrawn = group?.verdict && !run ? ", but --subset did not draw it" : "";
  const why = group ? group.reason + undrawn : withoutReasoning(job, run);
  return { run, why, terms: group?.lines, timeline: timelineOf(job, run) };
}

function withoutReasoning({ schedule, isLocal }: FoundJob, run: StoredRun | undefined): string {
  if (isLocal)
    return run ? "brine-call ran it there" : "not selected: brine-call ran this job on another minion";
  if (schedule !== undefined)
    return run
      ? `its own schedule entry "${schedule}" ran it`
      : "not selected: another minion's schedule ran this job";
  return "not selected: the target doesn't name it, or it was not an accepted minion then";
}

function timelineOf(job: FoundJob, run: StoredRun | undefined): { at: string | null; what: string }[] {
  const moments: [number | undefined, string][] = [
    [job.publishedAt, `published by ${job.user}${job.sudoUser ? ` (sudo: ${job.sudoUser})` : ""}`],
    [run?.releasedAt, `sent, to start by ${isoTime(run?.startBy)}`],
    [run?.startedAt, run?.pid === undefined ? "started" : `started, as process ${run.pid}`],
    [run?.finishedAt, run?.reason === undefined ? `${run?.outcome}` : `${run.outcome}: ${run.reason}`],
  ];
  if (job.kill && run) {
    const { user, at } = job.kill;
    const later = moments.findIndex(([time = 0]) => time > at);
    moments.splice(later < 0 ? moments.length : later, 0, [at, `${user} ordered the job killed`]);
  }
  return moments.flatMap(([time, what]) => (time === undefined ? [] : [{ at: isoTime(time), what }]));
}
