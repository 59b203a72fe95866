import {
  encode,
  foldRuns,
  isJobEntry,
  type JobEvent,
  type LogEntry,
  type Run,
  returnIn,
} from "../../../libs/protocol/index.ts";
import { insertion, type Statement, writeAll } from "../database/bulk.ts";
import { jsonCopy, keyText, NO_COPY } from "../database/clean.ts";
import type { Db } from "../database/database.ts";
import { highstateStatement } from "./highstates.ts";
import { type BatchJob, jobStatements, loadJobs, newJob, type TakenReturn } from "./job-rows.ts";
import { expandScheduled } from "./scheduled.ts";
import { stateStatements } from "./states.ts";
import { stepStatements } from "./steps.ts";

const RETURN_COLUMNS = {
  jid: "text",
  minion: "text",
  success: "boolean",
  outputter: "text",
  value: "jsonb",
  raw: "bytea",
  sealed: "bytea",
} as const;

/** Without `withCopies`, values are stored in msgpack only. */
export async function projectJobs(db: Db, batch: readonly LogEntry[], withCopies: boolean): Promise<void> {
  const entries = (await expandScheduled(db, batch)).filter(isJobEntry);
  if (entries.length === 0) return;
  const jobs = await loadJobs(db, entries);
  const returns: TakenReturn[] = [];
  const steps: LogEntry<JobEvent>[] = [];
  for (const entry of entries) {
    const { event } = entry;
    if (event.type === "published") {
      if (jobs.has(event.jid)) continue;
      jobs.set(event.jid, newJob({ ...entry, event }));
    }
    const job = jobs.get(event.jid);
    if (!job || !advance(job, entry)) continue;
    const returned = returnIn(entry);
    if (returned) returns.push({ job, minion: keyText(returned.minion), result: returned.result });
    if (event.type === "stepped" || event.type === "concluded") steps.push(entry);
  }
  await writeAll(db, statements([...jobs.values()], returns, withCopies));
  await writeAll(db, stepStatements(steps));
}

function* statements(jobs: BatchJob[], returns: TakenReturn[], withCopies: boolean): Generator<Statement> {
  yield* jobStatements(jobs, withCopies);
  const rows = returns.map(({ job: { jid }, minion, result: { success, outputter, value, sealed } }) => {
    return {
      jid,
      minion,
      success,
      outputter,
      value: withCopies ? jsonCopy(value) : NO_COPY,
      raw: encode(value),
      sealed,
    };
  });
  yield insertion("returns", RETURN_COLUMNS, rows);
  yield highstateStatement(returns);
  if (withCopies) yield* stateStatements(returns);
}

/** Gives whether the fold took the entry. */
function advance(job: BatchJob, entry: LogEntry<JobEvent>): boolean {
  if (entry.event.type === "cancelled") {
    job.cancelledBy ??= entry.event.user;
    if (entry.event.kill) job.kill ??= { user: entry.event.user, at: entry.time };
  }
  const { counts } = job;
  let taken = false;
  foldRuns(job.runs, entry, (minion: string, run: Run, before: Run) => {
    taken = true;
    job.changed.add(minion);
    counts[before.outcome]--;
    counts[run.outcome]++;
    const isClosed = counts.pending + counts.queued + counts.running === 0;
    job.closedAt = isClosed ? Math.max(job.closedAt ?? 0, run.finishedAt ?? entry.time) : undefined;
  });
  return taken;
}
