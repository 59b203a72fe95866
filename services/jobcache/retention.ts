import { sql } from "kysely";
import { timestamp } from "./database/bulk.ts";
import { lockCursor } from "./database/cursor.ts";
import { type Db, rowsOf } from "./database/database.ts";
import { JOB_TABLES } from "./database/migrations.ts";

/**
 * Of each table; a step takes whole jobs until it has this many runs. Steps take turns with the projection's
 * batches, so a step must remove more than a batch brings.
 */
const ROWS_PER_STEP = 10_000;
/** Between two steps, so that the projection gets its turn. */
export const RETENTION_PAUSE_MS = 20;

/** A table, and the time that ages its rows. */
type Ageing = readonly [table: string, column: string];

const AUDIT: Ageing = ["audit", "at"];
/** Besides the jobs. */
const AGEING: readonly Ageing[] = [
  ["presence", "disconnected_at"],
  ["set_aside", "logged_at"],
  ["events", "logged_at"],
  ["reactions", "decided_at"],
];

/**
 * Removes a few of the jobs that closed before `cutoff`, and of the other rows as old, in one short
 * transaction. Gives whether there was anything to remove.
 */
export function removeSomeExpired(db: Db, cutoff: number): Promise<boolean> {
  return stepIfDue(db, [["jobs", "closed_at"], ...AGEING], cutoff, async (tx) => {
    const jobs = await rowsOf(
      tx,
      sql<{ jid: string }>`
        select jid from (
          select jid, sum(minions) over (order by closed_at rows unbounded preceding) - minions as runs_before
          from brine_private.jobs where closed_at < ${timestamp(cutoff)} order by closed_at limit ${ROWS_PER_STEP}
        ) as expired where runs_before < ${ROWS_PER_STEP}`,
    );
    await deleteJobs(tx, jobs);
    for (const ageing of AGEING) await removeSomeRows(tx, ageing, cutoff);
  });
}

/** As `removeSomeExpired`, for the audit trail, which is kept for a time of its own. */
export function removeSomeOfAudit(db: Db, cutoff: number): Promise<boolean> {
  return stepIfDue(db, [AUDIT], cutoff, (tx) => removeSomeRows(tx, AUDIT, cutoff));
}

async function stepIfDue(
  db: Db,
  tables: readonly Ageing[],
  cutoff: number,
  step: (tx: Db) => Promise<void>,
): Promise<boolean> {
  const oldest = tables.map(([table, column]) => `(select min(${column}) from brine_private.${table})`);
  const [check] = await rowsOf(
    db,
    sql<{ due: boolean | null }>`select least(${sql.raw(oldest.join(", "))}) < ${timestamp(cutoff)} as due`,
  );
  if (!check?.due) return false;
  await db.transaction().execute(async (tx) => {
    await lockCursor(tx);
    // Where some jobs are large, the planner takes many small ones for much of a table, and would read all of it.
    await sql`set local enable_seqscan = off`.execute(tx);
    await step(tx);
  });
  return true;
}

async function removeSomeRows(tx: Db, [name, column]: Ageing, cutoff: number): Promise<void> {
  const [table, time] = [sql.id("brine_private", name), sql.id(column)];
  await sql`delete from ${table} where ctid = any (array(
    select ctid from ${table} where ${time} < ${timestamp(cutoff)} order by ${time} limit ${ROWS_PER_STEP}))`.execute(
    tx,
  );
}

export async function deleteJobs(tx: Db, jobs: readonly { jid: string }[]): Promise<void> {
  if (jobs.length === 0) return;
  const jids = jobs.map(({ jid }) => jid);
  for (const table of JOB_TABLES)
    await sql`delete from ${sql.id("brine_private", table)} where jid = any (${jids}::text[])`.execute(tx);
}
