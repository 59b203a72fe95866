import {
  encode,
  foldRuns,
  isJobEntry,
  type JobEvent,
  type LogEntry,
  type Run,
} from "../../../libs/protocol/index.ts";
import { insertRows, type RowOf } from "../database/bulk.ts";
import { jsonCopy, keyText, NO_COPY } from "../database/clean.ts";
import type { Db } from "../database/database.ts";
import { type BatchJob, loadJobs, newJob, storeJobs } from "./job-rows.ts";
import { expandScheduled } from "./scheduled.ts";
import { StateRows } from "./states.ts";

const RETURN_COLUMNS = {
  jid: "text",
  minion: "text",
  success: "boolean",
  outputter: "text",
  value: "jsonb",
  raw: "bytea",
} as const;

/** Without `withCopies`, values are stored in msgpack only. */
export async function projectJobs(db: Db, batch: readonly LogEntry[], withCopies: boolean): Promise<void> {
  const entries = (await expandScheduled(db, batch)).filter(isJobEntry);
  if (entries.length === 0) return;
  const jobs = await loadJobs(db, entries);
  const returns: RowOf<typeof RETURN_COLUMNS>[] = [];
  const states = new StateRows();
  for (const entry of entries) {
    const { event } = entry;
    if (event.type === "published") {
      if (jobs.has(event.jid)) continue;
      jobs.set(event.jid, newJob({ ...entry, event }));
    }
    const job = jobs.get(event.jid);
    if (!job || !advance(job, entry) || event.type !== "returned") continue;
    const { jid, success, outputter, value } = event;
    const minion = keyText(entry.name);
    returns.push({
      jid,
      minion,
      success,
      outputter,
      value: withCopies ? jsonCopy(value) : NO_COPY,
      raw: encode(value),
    });
    if (withCopies) states.add(job, minion, value);
  }
  await storeJobs(db, [...jobs.values()], withCopies);
  await insertRows(db, "returns", RETURN_COLUMNS, returns);
  await states.store(db);
}

/** Gives whether the fold took the entry. */
function advance(job: BatchJob, entry: LogEntry<JobEvent>): boolean {
  if (entry.event.type === "cancelled") job.cancelledBy ??= entry.event.user;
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
