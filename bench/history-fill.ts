import { type RawBuilder, sql } from "kysely";
import { type Db, rowsOf } from "../services/jobcache/database/database.ts";
import { JOB_TABLES } from "../services/jobcache/database/migrations.ts";
import { migrate } from "../services/jobcache/database/schema.ts";
import { project, withDb } from "./history.ts";
import { JOB_SPACING_MS, ModelLog } from "./history-events.ts";
import { check } from "./measure.ts";

const DAY_MS = 86_400_000;
/** They span about 21 hours. */
const RETURNS_PER_DAY = 100_000;
/** The same for every database of a run, even one that passes midnight. */
const LAST_DAY = (Math.floor(Date.now() / DAY_MS) - 1) * DAY_MS;
const TABLES = [...JOB_TABLES, "presence", "events", "reactions", "audit"];
const COPIED_AT_ONCE = 2;

export interface FilledHistory {
  /** The latest `cmd.run` on 50 minions, a minion of it, and its time. */
  readonly jid: string;
  readonly minion: string;
  readonly publishedAt: number;
  /** The midnight with which the history's last day begins. */
  readonly lastDay: number;
  readonly bytes: number;
}

/**
 * Fills an empty database with at least `returns` returns. Yesterday is projected from a model fleet's events, and
 * copied to each earlier day. A jobcache may use the database afterwards, with `keep_jobs_seconds` above the span.
 */
export function fillHistory(url: string, returns: number): Promise<FilledHistory> {
  return withDb(url, async (db) => {
    await migrate(db);
    const earlierDays = Math.ceil(returns / RETURNS_PER_DAY) - 1;
    const log = new ModelLog(LAST_DAY + JOB_SPACING_MS);
    await project(db, [...log.enrolment(), ...log.jobsWith(RETURNS_PER_DAY)], (entry) => entry);
    if (earlierDays > 0) await forEachTable(db, (table) => copyToEarlierDays(db, table, earlierDays));
    // At both ends, so that no filter finds them by reading only a part of the history.
    for (const time of [LAST_DAY - earlierDays * DAY_MS, LAST_DAY + 20.5 * 3_600_000 + JOB_SPACING_MS / 2])
      await project(db, log.rareJob(time), (entry) => entry);
    // The model's sequences belong to no real log.
    await sql`update brine_private.cursor set sequence = 0, logged_at = 'epoch', broken_at = null, landmarks = '[]',
      first_presence_sequence = null, first_presence_at = null`.execute(db);
    await forEachTable(db, (table) => sql`vacuum (analyze) ${sql.id("brine_private", table)}`.execute(db));
    await sql`analyze brine_private.minions, brine_private.grains, brine_private.set_aside`.execute(db);
    const [filled] = await rowsOf(
      db,
      sql<Omit<FilledHistory, "lastDay"> & { stored: number }>`
        select jid, minion, (extract(epoch from published_at) * 1000)::float8 as "publishedAt",
          pg_database_size(current_database())::float8 as bytes,
          (select sum(succeeded + failed)::float8 from brine.job_totals) as stored
        from brine.outcomes where jid = (
          select jid from brine.job_totals where fun = 'cmd.run' and minions > 1 order by published_at desc limit 1
        ) order by minion limit 1`,
    );
    check(filled !== undefined && filled.stored >= returns, `the history has ${filled?.stored} returns.`);
    return { ...filled, lastDay: LAST_DAY };
  });
}

/** The largest first, which keeps both cores busy to the end. */
async function forEachTable(db: Db, work: (table: string) => Promise<unknown>): Promise<void> {
  const tables = await rowsOf(
    db,
    sql<{ name: string }>`select name from unnest(${TABLES}::text[]) as name
      order by pg_total_relation_size('brine_private.' || name) desc`,
  );
  const queue = tables.values();
  await Promise.all(
    Array.from({ length: COPIED_AT_ONCE }, async () => {
      for (const { name } of queue) await work(name);
    }),
  );
}

function shifted({ name, type }: { name: string; type: string }, days: number): RawBuilder<unknown> {
  const column = sql.id(name);
  if (type.startsWith("timestamp")) return sql`${column} - ${sql.lit(`${24 * days} hours`)}::interval`;
  if (name === "id" || name === "event_id") return sql`${column} || ${sql.lit(`-${days}`)}`;
  const date = new Date(LAST_DAY - days * DAY_MS).toISOString().slice(0, 10).replaceAll("-", "");
  return name === "jid" ? sql`${sql.lit(date)} || substr(jid, 9)` : column;
}

/** Oldest first, so that rows lie in the order in which a real history would have written them. */
async function copyToEarlierDays(db: Db, table: string, earlierDays: number): Promise<void> {
  const name = sql.id("brine_private", table);
  const columns = await rowsOf(
    db,
    sql<{ name: string; type: string }>`
      select column_name as name, data_type as type from information_schema.columns
      where table_schema = 'brine_private' and table_name = ${table} order by ordinal_position`,
  );
  const indexes = await rowsOf(
    db,
    sql<{ drop: string; create: string }>`
      select
        case when indisprimary then format('alter table %s drop constraint %I', indrelid::regclass, conname)
          else format('drop index %s', indexrelid::regclass) end as drop,
        case when indisprimary then format('alter table %s add %s', indrelid::regclass, pg_get_constraintdef(oid))
          else pg_get_indexdef(indexrelid) end as create
      from pg_index left join pg_constraint on conindid = indexrelid
      where indrelid = ${`brine_private.${table}`}::regclass`,
  );
  // Rows that come in the order of their key are indexed without sorting.
  const key = ["jid", "minion", "position"].filter((each) => columns.some(({ name }) => name === each));
  const order = key[0] === "jid" ? sql`order by ${sql.raw(key.join(", "))}` : sql``;
  await db.transaction().execute(async (tx) => {
    await sql`set local maintenance_work_mem = '1GB'`.execute(tx);
    await sql`set local max_parallel_maintenance_workers = 0`.execute(tx);
    await sql`create table ${sql.id(`day_of_${table}`)} as select * from ${name} ${order}`.execute(tx);
    for (const { drop } of indexes) await sql.raw(drop).execute(tx);
    await sql`truncate ${name}`.execute(tx);
    for (let days = earlierDays; days >= 0; days--) {
      const copied = table === "presence" && days > 0 ? sql`disconnected_at is not null` : sql`true`;
      await sql`insert into ${name} select ${sql.join(columns.map((column) => shifted(column, days)))}
        from ${sql.id(`day_of_${table}`)} where ${copied}`.execute(tx);
    }
    await sql`drop table ${sql.id(`day_of_${table}`)}`.execute(tx);
    for (const { create } of indexes) await sql.raw(create).execute(tx);
  });
}
