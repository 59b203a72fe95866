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
    if (minion === undefined) return dict({ jid, caused_by, timeline: timeline(job, undefined) });
    const run = job.runs.find((each) => each.minion === minion);
    const group =
      job.selection && reasonedGroups(job.selection).find(({ minions }) => minions.includes(minion));
    const undrawn = group?.verdict && !run ? ", but --subset did not draw it" : "";
    return dict({
      jid,
      minion,
      caused_by,
      target: job.selection?.expanded,
      on_roster: run !== undefined,
      why: group ? group.reason + undrawn : withoutReasoning(job, run),
      terms: group?.lines.join("\n"),
      outcome: run?.outcome,
      reason: run?.reason,
      timeline: timeline(job, run),
    });
  },
});

const MAX_CAUSES = 20;

/** The nearest first, as far back as the history has them and the asker may see. */
async function causesOf(job: FoundJob, host: Requester): Promise<string[]> {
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

function withoutReasoning({ schedule, isLocal }: FoundJob, run: StoredRun | undefined): string {
  if (isLocal)
    return run ? "brine-call ran it there" : "not selected: brine-call ran this job on another minion";
  if (schedule !== undefined)
    return run
      ? `its own schedule entry "${schedule}" ran it`
      : "not selected: another minion's schedule ran this job";
  return "not selected: the target doesn't name it, or it was not an accepted minion then";
}

function timeline(job: FoundJob, run: StoredRun | undefined): string[] {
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
  return moments.flatMap(([time, what]) => (time === undefined ? [] : [`${isoTime(time)} ${what}`]));
}
