import { readFileSync } from "node:fs";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectToEnrol, enrol, NKey, readJoinFile, sealWithMaster } from "../../../libs/bus/index.ts";
import { changeKeys, sendEvent } from "../../../libs/protocol/index.ts";
import { dict } from "../../../libs/python/index.ts";
import { VIEWS } from "../../../services/jobcache/database/views.ts";
import { until } from "../../support/commands.ts";
import { query, withLogin } from "../../support/postgres.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { dashboardQueries, expand, manualQueries, type Viewing } from "./queries.ts";

/** The dashboards' SQL and the manual's, on the history of a real fleet. */

const SECRET = "hush-4711";
const readFile = (path: string): string => readFileSync(new URL(`../../../${path}`, import.meta.url), "utf8");

const SITE_SLS = `
motd:
  test.succeed_with_changes:
    - name: ${SECRET}
    - comment: ${SECRET}
{% if grains.id == 'web02' %}
echo ${SECRET}; false:
  cmd.run: []
{% endif %}
`;

let sandbox: TestSandbox;
let ownerUrl: string;
let readerUrl: string;
let viewing: Viewing;
let flappedAt: Date;
const jids: Record<string, string> = {};

async function run(name: string, ...argv: string[]): Promise<void> {
  jids[name] = await sandbox.publish(...argv);
  await sandbox.closed(jids[name]);
}

/** It never connects, so it has no grains. */
async function acceptAbsentMinion(id: string): Promise<void> {
  const join = readJoinFile(sandbox.path("join.json"));
  const key = NKey.generate("user");
  const connection = await connectToEnrol(join.brokers[0] ?? "", join);
  await enrol(connection, id, key, sealWithMaster(key, join)).finally(() => connection.close());
  await sandbox.client.ask(changeKeys, {
    action: "accept",
    keys: [{ minion: id, publicKey: key.publicKey }],
  });
}

beforeAll(async () => {
  const from = new Date();
  sandbox = await TestSandbox.up({
    fleet: ["web01", "web02", "o'hara"],
    master: { reactor: [{ "app/*": ["salt://note.sls", "salt://absent.sls"] }] },
    files: {
      "states/site.sls": SITE_SLS,
      "states/note.sls": "note: runner.manage.present",
      "states/orch.sls": "look:\n  salt.runner:\n    - name: manage.present\n",
    },
  });
  await run("ping", "*", "test.ping");
  await run("command", "web*", "cmd.run", `echo ${SECRET}; exit 3`);
  await run("dry", "o*", "state.apply", "site", "test=True");
  await run("apply", "web*", "state.apply", "site");
  await sandbox.stop("minion-o'hara");
  await sandbox.start("minion-o'hara");
  await sandbox.stop("minion-o'hara");
  await run("silent", "*", "test.echo", SECRET);
  flappedAt = new Date();
  await acceptAbsentMinion("new01");
  await run("undecided", "-G", "kernel:Linux", "test.ping");
  viewing = { from, to: new Date(), intervalSeconds: 1, variables: { jid: "", minion: "", fun: ["*"] } };
  ownerUrl = (await sandbox.status()).postgres;
  await query(ownerUrl, readFile("infra/grafana/reader.sql"));
  await query(ownerUrl, "alter role brine_reader password 'reading'");
  readerUrl = withLogin(ownerUrl, "brine_reader", "reading");
});
afterAll(() => sandbox?.destroy());

const { TIMESTAMPTZ, TEXT, INT4, INT8, FLOAT8, NUMERIC } = pg.types.builtins;
const NUMBERS: number[] = [INT4, INT8, FLOAT8, NUMERIC];
const queries = new Map(dashboardQueries().map((each) => [each.name, each]));
const unchecked = new Set(queries.keys());

/** Runs a query as Grafana would, and checks the shape that its kind of panel needs. */
async function view(name: string, variables: Viewing["variables"] = {}, range: Partial<Viewing> = {}) {
  const { sql = "", kind } = queries.get(name) ?? {};
  unchecked.delete(name);
  const types = new pg.TypeOverrides();
  for (const type of NUMBERS) types.setTypeParser(type, Number);
  const client = new pg.Client({ connectionString: readerUrl, types });
  await client.connect();
  const text = expand(sql, { ...viewing, ...range, variables: { ...viewing.variables, ...variables } });
  const { rows, fields } = await client.query(text).finally(() => client.end());
  const columns = fields.map(({ name, dataTypeID }) => [
    name,
    NUMBERS.includes(dataTypeID) ? "number" : dataTypeID,
  ]);
  expect(new Set(fields.map(({ name }) => name)).size).toBe(fields.length);
  const values = columns.filter(([name]) => name !== "metric");
  if (kind === "stat" || kind === "timeseries")
    expect(values.filter(([, type]) => type !== "number")).toEqual([]);
  if (kind === "stat") expect(rows.length).toBeLessThanOrEqual(1);
  if (kind === "timeseries") expect(columns).toContainEqual(["time", "number"]);
  if (values.length < columns.length) expect(columns).toHaveLength(3);
  if (kind === "state-timeline")
    expect(columns).toEqual([
      ["time", TIMESTAMPTZ],
      ["minion", TEXT],
      ["state", TEXT],
    ]);
  const times = rows.map(({ time }) => Number(time ?? 0));
  expect(times).toEqual(times.toSorted((a, b) => a - b));
  expect(JSON.stringify(rows)).not.toContain(SECRET);
  return rows;
}

/** Each series of a time series, added up over the range; series of only zeros are left out. */
function totals(rows: Record<string, number | string>[]): Record<string, number> {
  const sums: Record<string, number> = {};
  for (const { time, metric, ...values } of rows) {
    for (const [column, value] of Object.entries(values))
      if (value) sums[metric ?? column] = (sums[metric ?? column] ?? 0) + Number(value);
  }
  return sums;
}

const statesOf = (rows: Record<string, unknown>[], minion: string) =>
  rows.filter((row) => row.minion === minion).map(({ state }) => state);

const FLAPS = ["offline", "connected", "offline", "connected", "offline"];

test("the manual's ten queries give the right rows", async () => {
  const examples = manualQueries(readFile("docs/history.md"));
  const results = await Promise.all(examples.map(({ sql }) => query(ownerUrl, sql)));
  const [, , , , , , , , slow] = results;
  slow?.sort((a, b) => String(a.fun).localeCompare(String(b.fun)));
  const changed = { fun: "test.succeed_with_changes", name: SECRET };
  expect(results).toMatchObject([
    [{ minion: "o'hara", outcome: "not_connected" }],
    [{ command: `echo ${SECRET}; exit 3`, outcome: "failed" }],
    [{ minion: "web01", retcode: 3, value: SECRET }, { minion: "web02" }, { fun: "state.apply" }],
    [{ minion: "o'hara", times: 2 }],
    [{ minion: "new01", since: null }, { minion: "o'hara" }],
    [{ minion: "o'hara", disconnects: 2 }],
    [{ minion: "new01" }, { minion: "o'hara" }, { minion: "web02" }],
    [
      { minion: "web01", ...changed },
      { minion: "web02", ...changed },
    ],
    [{ fun: "cmd.run", returns: 2 }, { returns: 3 }, { returns: 2 }, { fun: "test.ping", returns: 5 }],
    [{ jid: jids.undecided, minion: "new01" }],
  ]);
});

describe("dashboards", () => {
  test("fleet", async () => {
    expect(await view("brine-fleet/Minions now")).toEqual([{ accepted: 4, connected: 2, offline: 2 }]);
    expect(await view("brine-fleet/History")).toEqual([
      { "last event": expect.any(Date), "events set aside": 0 },
    ]);
    const counts = (await view("brine-fleet/Connected minions")).map(({ connected }) => connected);
    expect([Math.max(...counts), counts.at(-1)]).toEqual([3, 2]);
    const timeline = await view("brine-fleet/Presence");
    expect(statesOf(timeline, "o'hara")).toEqual(FLAPS);
    expect(statesOf(timeline, "web01")).toEqual(["offline", "connected"]);
    expect(statesOf(timeline, "new01")).toEqual(["offline"]);
    expect(await view("brine-fleet/Offline now")).toMatchObject([
      { minion: "o'hara", reason: "connection closed: the minion was stopped" },
      { minion: "new01", reason: "has never connected" },
    ]);
    expect(await view("brine-fleet/Flapping minions")).toMatchObject([{ minion: "o'hara", disconnects: 2 }]);
  });

  test("a range in which nothing happened starts from the state before it", async () => {
    const range = { from: flappedAt };
    expect(await view("brine-fleet/Presence", {}, range)).toEqual([
      { time: flappedAt, minion: "new01", state: "offline" },
      { time: flappedAt, minion: "o'hara", state: "offline" },
      { time: flappedAt, minion: "web01", state: "connected" },
      { time: flappedAt, minion: "web02", state: "connected" },
    ]);
    expect((await view("brine-fleet/Connected minions", {}, range))[0].connected).toBe(2);
    expect(await view("brine-fleet/Flapping minions", {}, range)).toEqual([]);
    expect(await view("brine-jobs/Recent jobs", {}, range)).toMatchObject([{ jid: jids.undecided }]);
    expect(await view("brine-states/Drifted minions", {}, range)).toEqual([]);
  });

  test("jobs", async () => {
    const rates = { "cmd.run": 1, "state.apply": 2, "test.echo": 1, "test.ping": 2 };
    expect((await view("brine-jobs/$fun")).map(({ fun }) => fun)).toEqual(Object.keys(rates));
    expect(await view("brine-jobs/Totals")).toEqual([
      { jobs: 6, succeeded: 9, "failed or killed": 3, silent: 2, "under way": 0 },
    ]);
    expect(totals(await view("brine-jobs/Job rate"))).toEqual(rates);
    expect(totals(await view("brine-jobs/Outcomes"))).toEqual({ succeeded: 9, failed: 3, not_connected: 2 });
    const latencies = await view("brine-jobs/Latency");
    expect(latencies.length).toBeGreaterThan(0);
    for (const { p50, p95, p99 } of latencies) expect(0 < p50 && p50 <= p95 && p95 <= p99).toBe(true);
    const reason = expect.stringContaining("offline since");
    expect(await view("brine-jobs/Who keeps not returning")).toMatchObject([
      { minion: "o'hara", outcome: "not_connected", times: 2, jid: jids.undecided, reason },
    ]);
    const recent = await view("brine-jobs/Recent jobs");
    expect(recent.map(({ jid }) => jid)).toEqual(Object.values(jids).reverse());
    expect(recent[4]).toMatchObject({ fun: "cmd.run", target: "web*", minions: 2, failed: 2 });
  });

  test("jobs of chosen functions", async () => {
    const fun = ["cmd.run", "test.echo"];
    expect(totals(await view("brine-jobs/Outcomes", { fun }))).toEqual({
      succeeded: 2,
      failed: 2,
      not_connected: 1,
    });
    expect(await view("brine-jobs/Who keeps not returning", { fun })).toMatchObject([
      { times: 1, jid: jids.silent },
    ]);
    expect(await view("brine-jobs/Latency", { fun: ["none"] })).toEqual([]);
  });

  test("states", async () => {
    expect(totals(await view("brine-states/State results"))).toEqual({
      changed: 2,
      "would change": 1,
      failed: 1,
    });
    expect(await view("brine-states/Drifted minions")).toMatchObject([
      { minion: "o'hara", "would change": 1, failed: 0, jid: jids.dry },
      { minion: "web02", "would change": 0, failed: 1, jid: jids.apply },
    ]);
    expect(await view("brine-states/What changed")).toMatchObject([
      { sls: "site", state: "motd", minions: 2 },
    ]);
    expect(await view("brine-states/What failed")).toMatchObject([
      { sls: "site", state: "(hidden)", fun: "cmd.run", minions: 1, jid: jids.apply },
    ]);
  });

  test("one job", async () => {
    const [latest] = await view("brine-job/$jid");
    expect(latest).toEqual({ __value: jids.undecided, __text: `${jids.undecided} test.ping` });
    const jid = latest.__value;
    expect(await view("brine-job/Job", { jid })).toMatchObject([{ target: "kernel:Linux", type: "grain" }]);
    expect(await view("brine-job/Roster", { jid })).toMatchObject([{ minions: 3, succeeded: 2, silent: 1 }]);
    const outcomes = (await view("brine-job/Minions", { jid })).map(({ outcome }) => outcome);
    expect(outcomes).toEqual(["not_connected", "succeeded", "succeeded"]);
    expect(await view("brine-job/Undecided minions", { jid })).toMatchObject([{ minion: "new01" }]);
    expect(await view("brine-job/States that changed or failed", { jid: jids.apply })).toMatchObject([
      { minion: "web02", status: "failed" },
      { minion: "web01", status: "changed" },
      { minion: "web02", status: "changed" },
    ]);
  });

  test("one minion", async () => {
    const minion = "o'hara";
    expect((await view("brine-minion/$minion")).map((row) => row.minion)).toEqual([
      "new01",
      minion,
      "web01",
      "web02",
    ]);
    expect(await view("brine-minion/Minion", { minion })).toMatchObject([
      { connected: false, os: expect.any(String) },
    ]);
    expect(statesOf(await view("brine-minion/Presence", { minion }), minion)).toEqual(FLAPS);
    expect(totals(await view("brine-minion/Outcomes", { minion }))).toEqual({
      succeeded: 2,
      not_connected: 2,
    });
    expect(await view("brine-minion/Disconnects", { minion })).toHaveLength(2);
    const functions = (await view("brine-minion/Jobs", { minion })).map(({ fun }) => fun);
    expect(functions).toEqual(["test.ping", "test.echo", "state.apply", "test.ping"]);
    expect(await view("brine-minion/States that changed or failed", { minion })).toMatchObject([
      { jid: jids.dry, state: "motd", status: "would change" },
    ]);
  });

  test("an id that looks like a macro stays text", async () => {
    const minion = "é$__timeFilter(x)%41'";
    expect(statesOf(await view("brine-minion/Presence", { minion }), minion)).toEqual(["offline"]);
    expect(await view("brine-job/Job", { jid: minion })).toEqual([]);
  });

  test("automation", async () => {
    const from = new Date();
    await sandbox.client.ask(sendEvent, { tag: "app/done", data: dict({ word: SECRET }) });
    await sandbox.runJson("state.orchestrate", "orch");
    const ended = `select from brine.reactions where ended_at is not null
      union all select from brine.orchestration_steps where ended_at is not null`;
    await until(async () => (await sandbox.sql(ended)).length === 3, "the reactions and the step");
    const shown = (title) => view(`brine-automation/${title}`, {}, { from, to: new Date() });
    expect(await shown("Totals")).toEqual([
      { events: 1, reactions: 2, "failed or stopped": 1, "under way": 0 },
    ]);
    expect(totals(await shown("Events"))).toEqual({ runner: 1 });
    expect(totals(await shown("Reactions"))).toEqual({ succeeded: 1, failed: 1 });
    expect(await shown("Busiest tags")).toMatchObject([{ tag: "app/done", events: 1 }]);
    expect(await shown("Reactors in trouble")).toMatchObject([{ file: "salt://absent.sls", times: 1 }]);
    expect((await shown("Recent reactions")).map(({ fun }) => fun)).toContain("runner.manage.present");
    expect(await shown("Orchestration steps")).toMatchObject([{ step: "look", outcome: "succeeded" }]);
  });

  test("no query was left out above", () => {
    expect([...unchecked]).toEqual([]);
  });
});

test("the role can read no column that holds an argument or a return, and can't write", async () => {
  const secret: string[] = [];
  for (const [name, { columns }] of Object.entries(VIEWS)) {
    for (const column of Object.keys(columns)) {
      const text = `select "${column}"::text as text from brine.${name}`;
      if (!JSON.stringify(await query(ownerUrl, text)).includes(SECRET) && column !== "raw") continue;
      secret.push(column);
      await expect(query(readerUrl, text)).rejects.toThrow("permission denied");
    }
  }
  expect(secret).toEqual(["calls", "value", "raw", "state_id", "name", "comment", "changes", "data"]);
  for (const text of ["select from brine_private.returns", "delete from brine.jobs"])
    await expect(query(readerUrl, text)).rejects.toThrow("permission denied");
});

test("the manual lists every view's columns", () => {
  const lines = readFile("docs/history.md").split("\n");
  for (const [name, { columns }] of Object.entries(VIEWS)) {
    const line = lines.find((each) => each.startsWith(`| \`${name}\` |`));
    const counts = /^Minions whose outcome/;
    for (const [column, comment] of Object.entries(columns))
      if (!counts.test(String(comment))) expect(line).toContain(`\`${column}\``);
  }
});
