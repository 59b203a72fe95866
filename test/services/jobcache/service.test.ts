import { readFileSync } from "node:fs";
import pino from "pino";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { freePort } from "../../../infra/sandbox/layout.ts";
import { append, readStreamInfo } from "../../../libs/bus/index.ts";
import type { MasterConfig } from "../../../libs/config/index.ts";
import {
  askJobcacheStatus,
  decode,
  listJobs,
  lookUpJob,
  subjectOf,
  subjects,
} from "../../../libs/protocol/index.ts";
import { dict, float, MAX_VALUE_DEPTH, type Value } from "../../../libs/python/index.ts";
import { withBus } from "../../../services/jobcache/bus.ts";
import { JOB_TABLES } from "../../../services/jobcache/database/migrations.ts";
import { readStatus, rebuild, runJobcache } from "../../../services/jobcache/index.ts";
import { query, TestPostgres, viewContents, withLogin } from "../../support/postgres.ts";
import { BareLog } from "./bare-log.ts";
import * as say from "./events.ts";

const [JOB, OTHER, THIRD] = [say.jidOf(2), say.jidOf(4), say.jidOf(6)];
/** The embedded database's first start is slow on a busy machine. */
const PATIENTLY = { timeout: 300_000, interval: 25 };

let postgres: TestPostgres;
let log: BareLog;
let url: string;
let config: MasterConfig;
const running: (() => Promise<void>)[] = [];

beforeAll(async () => {
  [postgres, log] = await Promise.all([TestPostgres.create(), BareLog.create()]);
});
afterAll(() => Promise.all([postgres?.remove(), log?.remove()]));
beforeEach(async () => {
  url = await postgres.createDatabase();
  config = log.config({ postgres: url, keep_jobs_seconds: 0 });
  await log.newStream();
});
afterEach(() => Promise.all(running.splice(0).map((stop) => stop())));

function startJobcache(settings = config) {
  const lines: string[] = [];
  const stopping = new AbortController();
  const ended = runJobcache(settings, pino({}, { write: (line) => lines.push(line) }), stopping.signal);
  const stop = async (): Promise<void> => {
    stopping.abort();
    await ended.catch(() => undefined);
  };
  running.push(stop);
  const says = (text: string) => vi.waitFor(() => expect(lines.join("")).toContain(text), PATIENTLY);
  return { lines, ended, stop, says };
}

function caughtUp(): Promise<void> {
  return vi.waitFor(async () => {
    expect((await log.client.ask(listJobs, {}, 60_000)).lag).toBeUndefined();
  }, PATIENTLY);
}

async function returnsOf(jid: string): Promise<Map<string, Value | undefined>> {
  const { job } = await log.client.ask(lookUpJob, { jid, returns: true }, 60_000);
  return new Map(job?.runs.map(({ minion, result }) => [minion, result?.value]));
}

const rebuildNow = () => rebuild(config, () => undefined);

let deep: Value = "bottom";
for (let level = 0; level < MAX_VALUE_DEPTH; level++) deep = level % 2 ? [deep] : dict({ down: deep });

/** Each value, and the text of its copy in jsonb. */
const AWKWARD: Record<string, [Value, string?]> = {
  nul: [dict({ "k\0": "a\0b \\u0000" }), '{"k\uFFFD": "a\uFFFDb \\\\u0000"}'],
  surrogates: ["\ud800 😀 \udfff", '"\uFFFD 😀 \uFFFD"'],
  bytes: [Buffer.from([0x61, 0xff, 0]), '"a\uFFFD\uFFFD"'],
  keys: [
    new Map<Value, Value>([
      ["__proto__", 1],
      [2, 3],
      [null, 4],
    ]),
    '{"2": 3, "null": 4, "__proto__": 1}',
  ],
  integers: [[2n ** 64n - 1n, -(2n ** 63n)], "[18446744073709551615, -9223372036854775808]"],
  floats: [[Number.NaN, Number.NEGATIVE_INFINITY, float(2)], '["NaN", "-Infinity", 2.0]'],
  deep: [deep],
};

async function projectAwkwardValues(): Promise<void> {
  const values = Object.entries(AWKWARD);
  await log.write(say.published(JOB, Object.keys(AWKWARD)));
  await append(log.connection, subjectOf("return", "nul"), Buffer.from([0xdd, 0xff, 0xff, 0xff, 0xff]));
  await log.write(...values.map(([minion, [value]]) => say.returned(JOB, minion, value)));
  await caughtUp();
  expect(await returnsOf(JOB)).toEqual(new Map(values.map(([minion, [value]]) => [minion, value])));
  expect(await readStatus(config)).toMatchObject({
    projecting: true,
    setAside: 1,
    setAsideEvents: [{ sequence: 2, subject: subjectOf("return", "nul") }],
  });
}

test("awkward values and an undecodable event block nothing, and values come back exactly", async () => {
  startJobcache();
  await projectAwkwardValues();
  const copies = await query<{ minion: string; text: string }>(
    url,
    "select minion, value::text as text from brine.returns",
  );
  for (const { minion, text } of copies)
    expect(text).toEqual(AWKWARD[minion]?.[1] ?? expect.stringContaining("bottom"));

  const large = "0123456789".repeat(2_100_000);
  await log.write(say.published(OTHER, ["a"]), say.returned(OTHER, "a", large));
  await caughtUp();
  expect((await returnsOf(OTHER)).get("a") === large).toBe(true);
  const stored = await query(url, "select length(value #>> '{}') from brine.returns where jid = $1", [OTHER]);
  expect(stored).toEqual([{ length: large.length }]);
});

test("the embedded database takes the same values, and one process at a time", PATIENTLY, async () => {
  config = log.config({});
  const first = startJobcache();
  await first.says("projecting the log");
  await projectAwkwardValues();
  await expect(rebuildNow()).rejects.toThrow("Stop brine-jobcache, rebuild, and start it again");
  await first.stop();
  expect(await rebuildNow()).toMatchObject({ jobs: 1, setAside: 1 });
});

test("it waits for the master to make the log, and a query sees what was just written", async () => {
  await log.deleteStream();
  await startJobcache().says("stream not found");
  expect(await log.client.ask(askJobcacheStatus, {})).toMatchObject({ ready: true, sequence: 0 });
  await log.newStream();
  const sequence = await log.write(say.published(JOB, ["a"]), say.returned(JOB, "a", "fresh"));
  expect(await returnsOf(JOB)).toEqual(new Map([["a", "fresh"]]));
  const status = decode((await log.connection.request(subjects.projection)).data);
  expect(status).toEqual({ sequence, time: expect.any(Number), databaseUp: true, setAside: 0 });
});

test("a query that the projection can't catch up for says how far it lags", async () => {
  startJobcache();
  await caughtUp();
  const holding = query(url, "begin; select from brine_private.cursor for update; select pg_sleep(60)");
  const holder = "from pg_stat_activity where wait_event = 'PgSleep'";
  await vi.waitFor(async () => expect(await query(url, `select ${holder}`)).toHaveLength(1), PATIENTLY);
  await log.write(say.published(JOB, ["a"]), say.returned(JOB, "a"));
  expect(await log.client.ask(lookUpJob, { jid: JOB })).toEqual({
    asOf: 0,
    lag: { events: 2, seconds: expect.any(Number) },
  });
  expect((await readStatus(config)).lag?.events).toBe(2);
  await Promise.allSettled([holding, query(url, `select pg_cancel_backend(pid) ${holder}`)]);
  await caughtUp();
});

test("a query for returns outwaits a large one that is slow to store", async () => {
  startJobcache();
  await log.write(say.published(JOB, ["a"]));
  await caughtUp();
  await query(
    url,
    `create function slow() returns trigger language plpgsql as 'begin perform pg_sleep(4); return new; end';
     create trigger slow before insert on brine_private.returns for each row execute function slow()`,
  );
  const large = "x".repeat(8_000_000);
  await log.write(say.returned(JOB, "a", large));
  expect((await returnsOf(JOB)).get("a") === large).toBe(true);
});

test("a request outlasts a stall of its own process, such as the embedded database causes", async () => {
  const { state } = await withBus(config, async (connection) => {
    // From here, the event loop comes to its timers before it reads any socket.
    await new Promise((resolve) => setImmediate(resolve));
    const asking = readStreamInfo(connection, 2000);
    await null;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2100);
    return asking;
  });
  expect(state.messages).toBe(0);
});

describe("a database that is restored under an idle jobcache", () => {
  /** Projects a job, takes a backup, and projects another. The restore breaks no connection. */
  async function backedUp() {
    startJobcache();
    const backupEnd = await log.write(say.published(JOB, ["a"]), say.returned(JOB, "a"));
    await caughtUp();
    const tables = [...JOB_TABLES, "cursor"];
    const forEach = (text: string) =>
      query(url, tables.map((table) => text.replaceAll("@", table)).join(";"));
    await forEach("create table saved_@ as table brine_private.@");
    const end = await log.write(say.published(OTHER, ["a"]), say.returned(OTHER, "a", "later"));
    await caughtUp();
    const columns = (table: string) =>
      `(select string_agg(quote_ident(column_name), ',') from information_schema.columns
        where table_schema = 'brine_private' and table_name = '${table}' and is_generated = 'NEVER')`;
    const copyBack = (table: string) =>
      `delete from brine_private.${table};
       execute format('insert into brine_private.${table} (%1$s) select %1$s from saved_${table}', ${columns(table)});`;
    return {
      backupEnd,
      end,
      restore: () => query(url, `do $$ begin ${tables.map(copyBack).join("")} end $$`),
    };
  }

  test("is projected again, unasked, and before any answer", async () => {
    const { restore } = await backedUp();
    const whole = await viewContents(url);
    await restore();
    await vi.waitFor(async () => expect(await viewContents(url)).toEqual(whole), PATIENTLY);
    await restore();
    expect(await returnsOf(OTHER)).toEqual(new Map([["a", "later"]]));
    expect((await readStatus(config)).setAside).toBe(0);
  });

  test("lags, and holds the master's trimming back, until then", async () => {
    const { restore, backupEnd } = await backedUp();
    await query(
      url,
      `create function stuck() returns trigger language plpgsql as 'begin perform pg_sleep(60); return new; end';
       create trigger stuck before update on brine_private.cursor for each row execute function stuck()`,
    );
    await restore();
    expect((await log.client.ask(lookUpJob, { jid: OTHER })).lag?.events).toBe(2);
    expect(decode((await log.connection.request(subjects.projection)).data).sequence).toBe(backupEnd);
  });

  test("says what the log can't give back", async () => {
    const { restore, backupEnd } = await backedUp();
    const trimmedBefore = await log.write(say.published(THIRD, ["a"]));
    await caughtUp();
    await log.trimBefore(trimmedBefore);
    await restore();
    await caughtUp();
    expect((await readStatus(config)).setAsideEvents).toMatchObject([
      {
        sequence: backupEnd + 1,
        problem: expect.stringContaining("the history lacks the jobs of that time"),
      },
    ]);
  });
});

test("a standby stays silent, and takes over", async () => {
  const port = await freePort();
  const first = startJobcache();
  await caughtUp();
  const second = startJobcache(log.config({ postgres: url, jobcache_metrics_port: port }));
  await second.says("Standing by");
  const metrics = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  expect(await metrics()).toContain("brine_jobcache_projecting 0\n");
  // A reply of several pages would break off if both answered.
  const large = "x".repeat(2_000_000);
  await log.write(say.published(JOB, ["a", "b"]), say.returned(JOB, "a", large));
  await caughtUp();
  expect((await returnsOf(JOB)).get("a") === large).toBe(true);
  await first.stop();
  await log.write(say.returned(JOB, "b"));
  await caughtUp();
  expect(await query(url, "select succeeded from brine.job_totals")).toEqual([{ succeeded: 2 }]);
  expect(await metrics()).toContain("brine_jobcache_projected_events_total 1\n");
});

test("one that can't reach the database says so, without its password, until another projects", async () => {
  const cutOff = startJobcache(log.config({ postgres: withLogin(url, "hush-hush", "hush-hush") }));
  await expect(log.client.ask(listJobs, {})).rejects.toMatchObject({
    code: "unavailable",
    message: expect.stringMatching(/database is down \(password authentication failed for user "\*\*\*"/),
  });
  expect(cutOff.lines.join("")).not.toContain("hush-hush");
  startJobcache();
  await vi.waitFor(async () => {
    const replies = await log.connection.requestMany(subjects.projection, "", { maxWait: 200 });
    const statuses = [];
    for await (const { data } of replies) statuses.push(decode(data));
    expect(statuses).toMatchObject([{ databaseUp: true }]);
  }, PATIENTLY);
});

test("a newer schema, or an encoding that would lose text, is refused", async () => {
  await rebuildNow();
  await query(url, "insert into brine_private.migrations values ('9999-future', '9999')");
  for (const refused of [() => startJobcache().ended, rebuildNow, () => readStatus(config)])
    await expect(refused()).rejects.toThrow(/schema is newer than this program.*9999-future/);
  const latin = await postgres.createDatabase("encoding 'LATIN1' template template0");
  await expect(startJobcache(log.config({ postgres: latin })).ended).rejects.toThrow("ENCODING 'UTF8'");
});

test("an owner who may not create roles can run it, and give Grafana's role its rights", async () => {
  await query(url, "create role plain login password 'plain'");
  const owned = withLogin(await postgres.createDatabase("owner plain"), "plain", "plain");
  startJobcache(log.config({ postgres: owned }));
  await log.write(say.published(JOB, ["a"]));
  await caughtUp();
  const grants = readFileSync(new URL("../../../infra/grafana/reader.sql", import.meta.url), "utf8");
  await expect(query(owned, grants)).rejects.toThrow("plain may not create roles");
  await query(url, "create role brine_reader login password 'reading'");
  await query(owned, grants);
  const reader = withLogin(owned, "brine_reader", "reading");
  expect(await query(reader, "select jid from brine.outcomes")).toEqual([{ jid: JOB }]);
});

describe("rebuild", () => {
  const history = [
    say.key("a"),
    say.grains("a", { os: "Debian" }),
    say.connected("a"),
    say.published(JOB, ["a", "b"]),
    say.returned(JOB, "a"),
    say.scheduled(say.jidOf(1), "a"),
    say.disconnected("a"),
    say.connected("a", 2),
  ];
  const later = [
    say.scheduled(say.jidOf(1), "a", "a repeat"),
    say.scheduled(say.jidOf(1), "b"),
    say.published(OTHER, ["a"]),
    say.returned(JOB, "b"),
    say.returned(OTHER, "a"),
    say.disconnected("a", 2),
    say.connected("a", 3),
  ];

  test("mends damaged rows and dropped views beside a running jobcache", async () => {
    startJobcache();
    await log.write(...history, ...later);
    await caughtUp();
    const undisturbed = await viewContents(url);
    await query(url, "delete from brine.returns; delete from brine.presence; drop schema brine cascade");
    await query(url, "update brine_private.runs set outcome = 'lost'");
    expect(await rebuildNow()).toEqual({ events: 15, jobs: 2, presenceRebuilt: true, setAside: 0 });
    expect(await viewContents(url)).toEqual(undisturbed);
    await log.write(say.published(THIRD, ["a"]), say.returned(THIRD, "a", "after"));
    expect(await returnsOf(THIRD)).toEqual(new Map([["a", "after"]]));
  });

  test("takes an event that was set aside, once the database accepts it", async () => {
    startJobcache();
    await caughtUp();
    await query(url, "alter table brine_private.returns add constraint rule check (false)");
    await log.write(say.published(JOB, ["a"]), say.returned(JOB, "a", "second try"));
    await caughtUp();
    expect(await readStatus(config)).toMatchObject({ setAside: 1, lag: undefined });
    await query(url, "alter table brine_private.returns drop constraint rule");
    expect(await rebuildNow()).toMatchObject({ setAside: 0 });
    expect(await returnsOf(JOB)).toEqual(new Map([["a", "second try"]]));
  });

  test("starts again when the log is trimmed under it", async () => {
    startJobcache();
    // Each of these ends a batch, so the reader has yet to fetch the last when the trim comes.
    const large = ["a", "b", "c"].map((name) => say.returned(JOB, name, "x".repeat(4_200_000)));
    const end = await log.write(say.published(JOB, ["a", "b", "c"]), ...large, say.key("a"));
    await caughtUp();
    const fingerprint = "select minion, md5(raw) from brine.returns order by minion";
    const before = await query(url, fingerprint);
    let trimming: Promise<void> | undefined;
    await rebuild(config, () => (trimming ??= log.trimBefore(end)));
    expect(await query(url, fingerprint)).toEqual(before);
  });

  test("keeps what has been trimmed from the log", async () => {
    startJobcache();
    await log.write(...history);
    const trimmedBefore = await log.write(say.scheduled(say.jidOf(101), "a", "x".repeat(600_000)));
    await log.write(...later);
    await caughtUp();
    const undisturbed = await viewContents(url);
    await log.trimBefore(trimmedBefore);
    await query(url, "delete from brine.returns where jid = $1", [OTHER]);
    expect(await rebuildNow()).toMatchObject({ jobs: 1, presenceRebuilt: false });
    expect(await viewContents(url)).toEqual(undisturbed);
  });

  test("keeps what a broker lost, and the projection misses none of the sequences that it reuses", async () => {
    startJobcache();
    await log.write(say.key("a"), say.published(JOB, ["a", "b"]));
    await log.loseTail(async () => {
      await log.write(say.returned(JOB, "a", "only in the database"), say.connected("a"));
      await caughtUp();
    });
    await log.write(say.returned(JOB, "b"), say.published(OTHER, ["a"]), say.returned(OTHER, "a"));
    await caughtUp();
    const before = await viewContents(url);
    expect(before.returns).toHaveLength(3);
    await rebuildNow();
    expect(await viewContents(url)).toEqual(before);
  });
});
