import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { type RawBuilder, sql } from "kysely";
import { decodeEvent, encode, subjectOf, subjects } from "../libs/protocol/index.ts";
import { timestamp } from "../services/jobcache/database/bulk.ts";
import { readCursor } from "../services/jobcache/database/cursor.ts";
import { type Db, rowsOf } from "../services/jobcache/database/database.ts";
import { JOB_TABLES } from "../services/jobcache/database/migrations.ts";
import { openPostgres } from "../services/jobcache/database/postgres.ts";
import { migrate } from "../services/jobcache/database/schema.ts";
import { commitBatch, type FedEntry } from "../services/jobcache/projection/batch.ts";
import { MAX_BATCH_ENTRIES } from "../services/jobcache/projection/feed.ts";
import { findJob } from "../services/jobcache/queries/look-up.ts";
import { RETENTION_PAUSE_MS, removeSomeExpired } from "../services/jobcache/retention.ts";
import { ModelLog } from "./history-events.ts";
import { check, median, timed } from "./measure.ts";

/** Benchmarks of writing the job history. Each takes the URL of a scratch PostgreSQL database. */

/** About what one read from the broker's socket brings. */
const EVENTS_PER_READ = 250;
const LOOK_UP_PAUSE_MS = 20;

export async function withDb<T>(url: string, work: (db: Db) => Promise<T>): Promise<T> {
  const database = await openPostgres(url);
  try {
    return await work(database.db);
  } finally {
    await database.close();
  }
}

/** As the service does, it reads the next batch while the database works on this one. */
export async function project<Item>(
  db: Db,
  items: readonly Item[],
  read: (item: Item) => FedEntry,
): Promise<void> {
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

interface Message {
  readonly sequence: number;
  readonly time: number;
  readonly subject: string;
  readonly payload: Uint8Array;
}

/** The jobs' events, as the log holds them. */
function messagesOf(entries: readonly FedEntry[]): Message[] {
  return entries.flatMap(({ sequence, time, name, event }) => {
    if (!("jid" in event)) return [];
    const subject = name ? subjectOf(event.type === "returned" ? "return" : "run", name) : subjects.job;
    return { sequence, time, subject, payload: encode(event) };
  });
}

function decoded({ sequence, time, subject, payload }: Message): FedEntry {
  const { name, event } = decodeEvent(subject, payload);
  return { sequence, time, name, event, subject };
}

export interface ProjectionTiming {
  readonly rows: number;
  /** Medians, in milliseconds. */
  readonly projectionMs: number;
  readonly bareMs: number;
}

/**
 * Projection, from events in msgpack to committed rows, against inserting the same finished rows into the
 * same tables through `jsonb_populate_recordset`, in as many transactions. It empties the tables.
 */
export function compareProjection(url: string, returns = 30_000, rounds = 5): Promise<ProjectionTiming> {
  const messages = messagesOf(new ModelLog(Date.now()).jobsWith(returns));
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
      projections.push(await timed(() => project(db, messages, decoded)));
      if (round === 0) rows = await readRows(db);
      await empty();
      bares.push(await timed(() => insertBare(db, rows, Math.ceil(messages.length / MAX_BATCH_ENTRIES))));
    }
    await empty();
    const [projectionMs, bareMs] = [median(projections), median(bares)];
    const count = [...rows.values()].flat().length;
    return { rows: count, projectionMs, bareMs };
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

/** Medians. The rates are in returns a second. */
export interface StreamTiming {
  readonly stored: number;
  readonly deleted: number;
  readonly lookUpMs: number;
}

async function countOf(db: Db, query: RawBuilder<unknown>): Promise<number> {
  const [row] = await rowsOf(db, sql<{ count: number }>`select coalesce((${query}), 0)::float8 as count`);
  return row?.count ?? Number.NaN;
}

/** Does `work` again and again until `stream` has ended. */
async function alongside(
  stream: Promise<unknown>,
  pauseMs: number,
  work: () => Promise<void>,
): Promise<void> {
  let hasEnded = false;
  const end = (): void => {
    hasEnded = true;
  };
  for (stream.then(end, end); !hasEnded; await sleep(pauseMs)) await work();
}

/**
 * Projects returns as fast as it can and looks up the job `jid`, by turns with and without deleting what closed
 * before `cutoff`. The three share one thread, as in the jobcache.
 */
export function compareRetention(
  url: string,
  { jid, cutoff }: { jid: string; cutoff: number },
  returnsPerRound: number,
  rounds: number,
): Promise<{ alone: StreamTiming; deleting: StreamTiming }> {
  return withDb(url, async (db) => {
    const log = new ModelLog(Date.now());
    const expired = sql`select sum(succeeded + failed) from brine_private.jobs where closed_at < ${timestamp(cutoff)}`;
    const { job } = await findJob(db, { jid, returns: true });

    async function round(deletes: boolean): Promise<StreamTiming> {
      const before = { returns: log.returns, expired: await countOf(db, expired) };
      const entries = log.jobsWith(returnsPerRound);
      const messages = messagesOf(entries);
      const lookUps: number[] = [];
      const began = performance.now();
      const stream = timed(() => project(db, messages, decoded));
      const lookingUp = alongside(stream, LOOK_UP_PAUSE_MS, async () => {
        const askedAt = performance.now();
        const found = await findJob(db, { jid, returns: true });
        lookUps.push(performance.now() - askedAt);
        check(job !== undefined && isDeepStrictEqual(found.job, job), `job ${jid} is not as it was.`);
      });
      const deleting = alongside(stream, RETENTION_PAUSE_MS, async () => {
        if (deletes) check(await removeSomeExpired(db, cutoff), "the old history ran out.");
      });
      const [streamMs] = await Promise.all([stream, lookingUp, deleting]);
      const wholeMs = performance.now() - began;
      const sent = log.returns - before.returns;
      const first = entries.map(({ event }) => event).find((event) => event.type === "published")?.jid;
      const stored = await countOf(db, sql`select count(*) from brine_private.returns where jid >= ${first}`);
      check(stored === sent, `${stored} of ${sent} returns were stored.`);
      const deleted = before.expired - (await countOf(db, expired));
      return {
        stored: (1000 * stored) / streamMs,
        deleted: (1000 * deleted) / wholeMs,
        lookUpMs: median(lookUps),
      };
    }

    const [alone, deleting]: [StreamTiming[], StreamTiming[]] = [[], []];
    for (let turn = 0; turn < rounds; turn++) {
      alone.push(await round(false));
      deleting.push(await round(true));
    }
    for (const table of JOB_TABLES) {
      const orphans = sql`select count(*) from ${sql.id("brine_private", table)}
        where jid < (select min(jid) from brine_private.jobs)`;
      check((await countOf(db, orphans)) === 0, `deleted jobs left rows in ${table}.`);
    }
    return { alone: mediansOf(alone), deleting: mediansOf(deleting) };
  });
}

function mediansOf(timings: readonly StreamTiming[]): StreamTiming {
  const of = (field: keyof StreamTiming): number => median(timings.map((timing) => timing[field]));
  return { stored: of("stored"), deleted: of("deleted"), lookUpMs: of("lookUpMs") };
}
