import { flag, optional, text, withDefault } from "../../libs/execution/index.ts";
import { evidenceTime, type StoredRun, silenceText } from "../../libs/protocol/index.ts";
import { dict, type Value } from "../../libs/python/index.ts";
import { EXIT } from "../exit.ts";
import { printReturns, type Return } from "../job/returns.ts";
import { someOf } from "../terminal/wording.ts";
import { describeWithResults, findJob, isoTime } from "./job-description.ts";
import { defineQuery, defineRunner, unsupported } from "./runner.ts";

function standing({ outcome, reason, startedAt }: StoredRun): string {
  if (outcome === "running")
    return `Minion has not returned yet. [Running]\nsince ${evidenceTime(startedAt ?? 0)}`;
  return silenceText(outcome, reason) ?? "Minion has not returned yet. [Pending]";
}

export const lookupJid = defineRunner({
  doc:
    "What each minion returned, and why the others are silent. Minions that are still pending or running are\n" +
    "named on standard error; missing=True lists them with the rest, and missing=False lists returns only.",
  params: {
    jid: text,
    ext_source: unsupported,
    returned: withDefault(flag, true),
    missing: optional(flag),
    display_progress: unsupported,
  },
  async run({ jid, returned, missing }, operator) {
    const runs = (await findJob(operator, jid, { returns: returned }))?.runs ?? [];
    const returns = runs.flatMap(({ minion, result }): Return[] => (result ? [{ minion, ...result }] : []));
    // Scripts poll until a minion appears, so one that is still at work must not appear unasked.
    const silent = runs
      .filter((run) => run.retcode === undefined && (missing ?? silenceText(run.outcome, "") !== undefined))
      .map((run) => ({ minion: run.minion, value: standing(run) }));
    printReturns(operator.printer, returns, silent);
    for (const outcome of missing ? [] : ["running", "pending"]) {
      const minions = runs.filter((run) => run.outcome === outcome).map(({ minion }) => minion);
      if (minions.length > 0) operator.terminal.warn(`Still ${outcome}: ${someOf(minions)}`);
    }
    return EXIT.ok;
  },
});

export const outcomes = defineQuery({
  doc: "Each roster minion's outcome, with its reason, retcode and times.",
  params: { jid: text },
  async run({ jid }, operator) {
    const runs = (await findJob(operator, jid, {}))?.runs ?? [];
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
  params: { jid: text, ext_source: unsupported, display_progress: unsupported },
  async run({ jid }, operator) {
    const job = await findJob(operator, jid, { returns: true });
    return job ? new Map<Value, Value>([["jid", jid], ...describeWithResults(job)]) : dict();
  },
});

export const printJob = defineQuery({
  doc: "As jobs.list_job, under the jid.",
  params: { jid: text, ext_source: unsupported },
  async run({ jid }, operator) {
    const job = await findJob(operator, jid, { returns: true });
    return job ? dict({ [jid]: describeWithResults(job) }) : dict();
  },
});

export const exitSuccess = defineQuery({
  doc: "For each roster minion, whether it succeeded and returned something other than False.",
  params: { jid: text, ext_source: unsupported },
  async run({ jid }, operator) {
    const runs = (await findJob(operator, jid, { returns: true }))?.runs ?? [];
    return new Map(
      runs.map((run) => [run.minion, run.outcome === "succeeded" && run.result?.value !== false]),
    );
  },
});
