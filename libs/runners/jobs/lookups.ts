import { flag, optional, text, withDefault } from "../../execution/index.ts";
import { someOf } from "../../output/index.ts";
import { evidenceTime, type StoredRun, silenceText } from "../../protocol/index.ts";
import { dict, type Value } from "../../python/index.ts";
import { defineQuery, defineRunner, unsupported } from "../runner.ts";
import { byMinion } from "../targets.ts";
import { describeWithResults, findJob, isoTime } from "./description.ts";

function standing({ outcome, reason, startedAt }: StoredRun): string {
  if (outcome === "running")
    return `Minion has not returned yet. [Running]\nsince ${evidenceTime(startedAt ?? 0)}`;
  return silenceText(outcome, reason) ?? "Minion has not returned yet. [Pending]";
}

export const lookupJid = defineRunner({
  doc:
    "What each minion returned, and why the others are silent. Minions that are still pending or running are\n" +
    "named on standard error; missing=True lists them with the rest, and missing=False lists returns only.",
  right: "history",
  params: {
    jid: text,
    ext_source: unsupported,
    returned: withDefault(flag, true),
    missing: optional(flag),
    display_progress: unsupported,
  },
  async run({ jid, returned, missing }, context) {
    const runs = (await findJob(context, jid, { returns: returned }))?.runs ?? [];
    const returns = runs
      .flatMap(({ minion, result }) => (result ? [{ minion, ...result }] : []))
      .sort(byMinion);
    // Scripts poll until a minion appears, so one that is still at work must not appear unasked.
    const silent = runs
      .filter((run) => run.retcode === undefined && (missing ?? silenceText(run.outcome, "") !== undefined))
      .map((run) => ({ minion: run.minion, value: standing(run) }));
    const warnings = (missing ? [] : ["running", "pending"]).flatMap((outcome) => {
      const minions = runs.filter((run) => run.outcome === outcome).map(({ minion }) => minion);
      return minions.length > 0 ? [`Still ${outcome}: ${someOf(minions)}`] : [];
    });
    const value = new Map([...returns, ...silent].map((each) => [each.minion, each.value]));
    // The two lists are for a caller that shows each return with its own outputter.
    return { value, warnings, returns, silent };
  },
});

export const outcomes = defineQuery({
  doc: "Each roster minion's outcome, with its reason, retcode and times.",
  right: "history",
  params: { jid: text },
  async run({ jid }, context) {
    const runs = (await findJob(context, jid, {}))?.runs ?? [];
    return new Map(
      runs.map(({ minion, outcome, reason = null, retcode = null, startedAt, finishedAt }) => [
        minion,
        dict({ outcome, reason, retcode, started_at: isoTime(startedAt), finished_at: isoTime(finishedAt) }),
      ]),
    );
  },
});

export const listJob = defineQuery({
  doc: "A job's function, target, user, roster and returns.",
  right: "history",
  params: { jid: text, ext_source: unsupported, display_progress: unsupported },
  async run({ jid }, context) {
    const job = await findJob(context, jid, { returns: true });
    return job ? new Map<Value, Value>([["jid", jid], ...describeWithResults(job)]) : dict();
  },
});

export const printJob = defineQuery({
  doc: "As jobs.list_job, under the jid.",
  right: "history",
  params: { jid: text, ext_source: unsupported },
  async run({ jid }, context) {
    const job = await findJob(context, jid, { returns: true });
    return job ? dict({ [jid]: describeWithResults(job) }) : dict();
  },
});

export const exitSuccess = defineQuery({
  doc: "For each roster minion, whether it succeeded and returned something other than False.",
  right: "history",
  params: { jid: text, ext_source: unsupported },
  async run({ jid }, context) {
    const runs = (await findJob(context, jid, { returns: true }))?.runs ?? [];
    return new Map(
      runs.map((run) => [run.minion, run.outcome === "succeeded" && run.result?.value !== false]),
    );
  },
});
