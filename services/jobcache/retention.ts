import { sql } from "kysely";
import { timestamp } from "./database/bulk.ts";
import { lockCursor } from "./database/cursor.ts";
import { type Db, rowsOf } from "./database/database.ts";
import { JOB_TABLES } from "./database/migrations.ts";

const JOBS_PER_STEP = 500;
/** A step takes whole jobs until it has this many runs. */
const RUNS_PER_STEP = 2000;
const ROWS_PER_STEP = 5000;

/** Old rows that belong to no job, by their table and the time that ages them. */
const AGEING = [
  ["presence", "disconnected_at"],
  ["set_aside", "logged_at"],
  ["events", "logged_at"],
  ["reactions", "decided_at"],
] as const;

/**
 * Removes a few of the jobs that closed before `cutoff`, and of the other rows as old, in one short
 * transaction. Gives whether there was anything to remove.
 */
export async function removeSomeExpired(db: Db, cutoff: number): Promise<boolean> {
  const oldest = [["jobs", "closed_at"], ...AGEING].map(
    ([table, column]) => `(select min(${column}) from brine_private.${table})`,
  );
  const [check] = await rowsOf(
    db,
    sql<{ due: boolean | null }>`select least(${sql.raw(oldest.join(", "))}) < ${timestamp(cutoff)} as due`,
  );
  if (!check?.due) return false;
  await db.transaction().execute(async (tx) => {
    await lockCursor(tx);
    const jobs = await rowsOf(
      tx,
      sql<{ jid: string }>`
        select jid from (
          select jid, sum(minions) over (order by closed_at rows unbounded preceding) - minions as runs_before
          from brine_private.jobs where closed_at < ${timestamp(cutoff)} order by closed_at limit ${JOBS_PER_STEP}
        ) as expired where runs_before < ${RUNS_PER_STEP}`,
    );
    await deleteJobs(tx, jobs);
    for (const [name, column] of AGEING) await removeSomeRows(tx, name, column, cutoff);
  });
  return true;
}

/** As `removeSomeExpired`, for the audit trail, which is kept for a time of its own. */
export async function removeSomeOfAudit(db: Db, cutoff: number): Promise<boolean> {
  const due = await rowsOf(db, sql`select from brine_private.audit where at < ${timestamp(cutoff)} limit 1`);
  if (due.length === 0) return false;
  await db.transaction().execute(async (tx) => {
    await lockCursor(tx);
    await removeSomeRows(tx, "audit", "at", cutoff);
  });
  return true;
}

async function removeSomeRows(tx: Db, name: string, column: string, cutoff: number): Promise<void> {
  const table = sql.id("brine_private", name);
  await sql`delete from ${table} where ctid = any (array(
    select ctid from ${table} where ${sql.id(column)} < ${timestamp(cutoff)} limit ${ROWS_PER_STEP}))`.execute(
    tx,
  );
}

export async function deleteJobs(tx: Db, jobs: readonly { jid: string }[]): Promise<void> {
  if (jobs.length === 0) return;
  const jids = jobs.map(({ jid }) => jid);
  for (const table of JOB_TABLES)
    await sql`delete from ${sql.id("brine_private", table)} where jid = any (${jids}::text[])`.execute(tx);
}
