import { setImmediate } from "node:timers/promises";
import { sql } from "kysely";
import { decodeEvent, encode, subjectOf, subjects } from "../libs/protocol/index.ts";
import { readCursor } from "../services/jobcache/database/cursor.ts";
import { type Db, rowsOf } from "../services/jobcache/database/database.ts";
import { JOB_TABLES } from "../services/jobcache/database/migrations.ts";
import { openPostgres } from "../services/jobcache/database/postgres.ts";
import { migrate } from "../services/jobcache/database/schema.ts";
import { commitBatch, type FedEntry } from "../services/jobcache/projection/batch.ts";
import { MAX_BATCH_ENTRIES } from "../services/jobcache/projection/feed.ts";
import { findActiveJobs, findJobs } from "../services/jobcache/queries/list.ts";
import { findJob } from "../services/jobcache/queries/look-up.ts";
import { dashboardQueries, expand } from "../test/infra/grafana/queries.ts";
import { JOB_SPACING_MS, ModelLog } from "./history-events.ts";

/** Benchmarks of the job history. Each takes the URL of a scratch PostgreSQL database. */

const HOUR_MS = 3_600_000;
/** About 100,000 returns, which span about 21 hours. */
const BLOCK_RETURNS = 100_000;
const BLOCK_HOURS = 24;
/** About what one read from the broker's socket brings. */
const EVENTS_PER_READ = 250;

async function withDb<T>(url: string, work: (db: Db) => Promise<T>): Promise<T> {
  const database = await openPostgres(url);
  try {
    return await work(database.db);
  } finally {
    await database.close();
  }
}

function median(numbers: readonly number[]): number {
  return numbers.toSorted((a, b) => a - b)[numbers.length >> 1] ?? Number.NaN;
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function modelEntries(log: ModelLog, returns: number): FedEntry[] {
  const entries: FedEntry[] = [];
  while (log.returns < returns) entries.push(...log.nextJob());
  return entries;
}

/** As the service does, it reads the next batch while the database works on this one. */
async function project<Item>(db: Db, items: readonly Item[], read: (item: Item) => FedEntry): Promise<void> {
  async function readBatch(start: number): Promise<FedEntry[]> {
    const batch: FedEntry[] = [];
    for (const item of items.slice(start, start + MAX_BATCH_ENTRIES))
      if (batch.push(read(item)) % EVENTS_PER_READ === 0) await setImmediate();
    return batch;
  }
  let cursor = await readCursor(db);
  let batch = await readBatch(0);
  for (let next = MAX_BATCH_ENTRIES; batch.length > 0; next += MAX_BATCH_ENTRIES)
    [{ cursor }, batch] = await Promise.all([commitBatch(db, cursor, batch), readBatch(next)]);
}

/**
 * Adds at least `returns` returns to a database, migrating it first. One day is projected from a model fleet's
 * events, and copied to each earlier day. A jobcache may use the database afterwards, with `keep_jobs_seconds`
 * above the span. Gives the jid of the latest `cmd.run` on 50 minions, and a minion of it.
 */
export function fillHistory(url: string, returns: number): Promise<{ jid: string; minion: string }> {
  return withDb(url, async (db) => {
    await migrate(db);
    const cursor = await readCursor(db);
    if (cursor.sequence !== 0) throw new Error("The database already holds a history. Give an empty one.");
    const today = Math.floor(Date.now() / (BLOCK_HOURS * HOUR_MS)) * BLOCK_HOURS * HOUR_MS;
    const log = new ModelLog(today - BLOCK_HOURS * HOUR_MS + JOB_SPACING_MS);
    await project(
      db,
      [...log.enrolment(), ...modelEntries(log, Math.min(returns, BLOCK_RETURNS))],
      (entry) => entry,
    );
    await copyToEarlierDays(db, Math.ceil(returns / BLOCK_RETURNS) - 1);
    // The model's sequences belong to no real log.
    await sql`update brine_private.cursor set sequence = 0, logged_at = 'epoch',
      first_presence_sequence = null, first_presence_at = null`.execute(db);
    await sql`vacuum (analyze)`.execute(db);
    return sampleJob(db);
  });
}

async function sampleJob(db: Db): Promise<{ jid: string; minion: string }> {
  const [sample] = await rowsOf(
    db,
    sql<{ jid: string; minion: string }>`
      select jid, minion from brine.outcomes where jid = (
        select jid from brine.job_totals where fun = 'cmd.run' and minions > 1 order by published_at desc limit 1
      ) order by minion limit 1`,
  );
  if (!sample) throw new Error("The history is too short.");
  return sample;
}

/** Oldest first, so that rows lie in the order in which a real history would have written them. */
async function copyToEarlierDays(db: Db, days: number): Promise<void> {
  if (days < 1) return;
  for (const table of [...JOB_TABLES, "presence"]) {
    const name = sql.id("brine_private", table);
    const columns = await rowsOf(
      db,
      sql<{ name: string; type: string }>`
        select column_name as name, data_type as type from information_schema.columns
        where table_schema = 'brine_private' and table_name = ${table} order by ordinal_position`,
    );
    const shifted = columns.map(({ name, type }) => {
      if (name === "jid")
        return sql`to_char(to_date(left(jid, 8), 'YYYYMMDD') - day, 'YYYYMMDD') || substr(jid, 9)`;
      return type.startsWith("timestamp") ? sql`${sql.id(name)} - day * interval '24 hours'` : sql.id(name);
    });
    const copied = table === "presence" ? sql`day = 0 or disconnected_at is not null` : sql`true`;
    await db.transaction().execute(async (tx) => {
      await sql`create temporary table block on commit drop as select * from ${name}`.execute(tx);
      await sql`truncate ${name}`.execute(tx);
      for (let day = days; day >= 0; day--) {
        await sql`insert into ${name} select ${sql.join(shifted)}
          from block, (values (${sql.lit(day)})) as shift (day) where ${copied}`.execute(tx);
      }
    });
  }
}

export interface QueryTiming {
  readonly name: string;
  /** Medians, in milliseconds. */
  readonly smallMs: number;
  readonly largeMs: number;
  readonly ratio: number;
}

/** Times the same queries, over the same six hours, on two databases that `fillHistory` has filled. */
export function compareQueries(smallUrl: string, largeUrl: string, rounds = 15): Promise<QueryTiming[]> {
  return withDb(smallUrl, (small) =>
    withDb(largeUrl, async (large) => {
      const timings: QueryTiming[] = [];
      for (const [name, run] of await queriesToTime(small)) {
        const [smallRounds, largeRounds]: [number[], number[]] = [[], []];
        // In turns, so that a busy moment slows both.
        for (let round = 0; round < rounds; round++) {
          smallRounds.push(await timed(() => run(small)));
          largeRounds.push(await timed(() => run(large)));
        }
        const [smallMs, largeMs] = [median(smallRounds), median(largeRounds)];
        timings.push({ name, smallMs, largeMs, ratio: largeMs / smallMs });
      }
      return timings;
    }),
  );
}

async function queriesToTime(db: Db): Promise<Map<string, (db: Db) => Promise<unknown>>> {
  const { jid, minion } = await sampleJob(db);
  const to = new Date((await findJobs(db, { limit: 1 })).jobs[0]?.publishedAt ?? 0);
  const from = new Date(to.getTime() - 6 * HOUR_MS);
  const queries = new Map<string, (db: Db) => Promise<unknown>>([
    ["jobs.lookup_jid", (db) => findJob(db, { jid, returns: true })],
    ["jobs.list_jobs", (db) => findJobs(db, {})],
    ["jobs.list_jobs, filtered", (db) => findJobs(db, { functions: ["state.*"], from: from.getTime() })],
    ["jobs.last_run", (db) => findJobs(db, { functions: ["state.apply"], limit: 1 })],
    ["jobs.active", (db) => findActiveJobs(db, {})],
  ]);
  for (const query of dashboardQueries()) {
    for (const fun of query.sql.includes("$fun") ? ["*", "cmd.run"] : ["*"]) {
      const text = expand(query.sql, {
        from,
        to,
        intervalSeconds: 300,
        variables: { jid, minion, fun: [fun] },
      });
      queries.set(fun === "*" ? query.name : `${query.name}, one function`, (db) =>
        sql.raw(text).execute(db),
      );
    }
  }
  return queries;
}

export interface ProjectionTiming {
  readonly events: number;
  readonly rows: number;
  /** Medians, in milliseconds. */
  readonly projectionMs: number;
  readonly bareMs: number;
  /** The projection's rate as a share of the bare insert's. */
  readonly ratio: number;
}

/**
 * Projection, from events in msgpack to committed rows, against inserting the same finished rows into the
 * same tables through `jsonb_populate_recordset`, in as many transactions. It empties the tables.
 */
export function compareProjection(url: string, returns = 30_000, rounds = 5): Promise<ProjectionTiming> {
  const entries = modelEntries(new ModelLog(Date.now()), returns);
  const messages = entries.flatMap(({ sequence, time, name, event }) => {
    if (!("jid" in event)) return [];
    const subject = name ? subjectOf(event.type === "returned" ? "return" : "run", name) : subjects.job;
    return { sequence, time, subject, payload: encode(event) };
  });
  return withDb(url, async (db) => {
    await migrate(db);
    const tables = sql.join(JOB_TABLES.map((table) => sql.id("brine_private", table)));
    const empty = async (): Promise<void> => {
      await sql`truncate ${tables}`.execute(db);
      await sql`update brine_private.cursor set sequence = 0, logged_at = 'epoch'`.execute(db);
    };
    const [projections, bares]: [number[], number[]] = [[], []];
    let rows = new Map<string, unknown[]>();
    for (let round = 0; round < rounds; round++) {
      await empty();
      const decoded = ({ sequence, time, subject, payload }: (typeof messages)[number]): FedEntry => {
        const { name, event } = decodeEvent(subject, payload);
        return { sequence, time, name, event, subject };
      };
      projections.push(await timed(() => project(db, messages, decoded)));
      if (round === 0) rows = await readRows(db);
      await empty();
      bares.push(await timed(() => insertBare(db, rows, Math.ceil(messages.length / MAX_BATCH_ENTRIES))));
    }
    await empty();
    const [projectionMs, bareMs] = [median(projections), median(bares)];
    const count = [...rows.values()].flat().length;
    return { events: messages.length, rows: count, projectionMs, bareMs, ratio: bareMs / projectionMs };
  });
}

async function readRows(db: Db): Promise<Map<string, unknown[]>> {
  const rows = new Map<string, unknown[]>();
  for (const table of JOB_TABLES) {
    const query = sql<{ row: unknown }>`
      select jsonb_strip_nulls(to_jsonb(stored)) as row from ${sql.id("brine_private", table)} as stored`;
    rows.set(
      table,
      (await rowsOf(db, query)).map(({ row }) => row),
    );
  }
  return rows;
}

async function insertBare(db: Db, rows: ReadonlyMap<string, unknown[]>, batches: number): Promise<void> {
  for (let batch = 0; batch < batches; batch++) {
    await db.transaction().execute(async (tx) => {
      for (const [table, all] of rows) {
        const size = Math.ceil(all.length / batches);
        const name = sql.id("brine_private", table);
        const json = JSON.stringify(all.slice(batch * size, (batch + 1) * size));
        await sql`insert into ${name} select * from jsonb_populate_recordset(null::${name}, ${json})`.execute(
          tx,
        );
      }
    });
  }
}
