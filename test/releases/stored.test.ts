// What users stored with a release opens whole.
import { existsSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { RELEASES, releaseRoot } from "../../scripts/releases.mjs";
import { plainClient } from "../support/bus.ts";
import { until } from "../support/commands.ts";
import { TestSandbox } from "../support/sandbox.ts";
import {
  joinMinion,
  keysOf,
  LARGE_COMMAND,
  LARGE_OUTPUT,
  startMinion,
  succeeds,
  TREES,
  waitingFor,
} from "./support.ts";

const member = (id) => ({ id, grains: { role: id }, config: { mine_functions: { "grains.get": ["role"] } } });
/** `late` is down when its job is published. `away` stays down, so only the log can tell of it. */
const FLEET = ["web", "late", "away"].map(member);

/** Leaves a job that the database alone holds, so that a database which is made anew can't pass for whole. */
async function writeTrimmedJob(old) {
  const jid = await old.publish("web", "test.echo", "trimmed");
  await old.closed(jid);
  old.write("master", "event_log_seconds: 1");
  const bus = await plainClient(old, "operator.creds");
  try {
    await until(async () => {
      // The log is trimmed only up to a later event.
      await old.brine("nobody", "-L", "test.ping");
      const filter = JSON.stringify({ subjects_filter: "brine.v1.log.return.>" });
      const { state } = (await bus.request("$JS.API.STREAM.INFO.BRINE", filter)).json();
      return state.subjects === undefined;
    }, "the release to trim its log");
  } finally {
    await bus.close();
  }
  old.write("master", "");
  return jid;
}

async function writeKeys(old, root) {
  await Promise.all(["waiting", "refused"].map(async (id) => (await joinMinion(old, root, id))()));
  await succeeds(old.key("-y", "-r", "refused"));
  for (const [name, role] of Object.entries({ ann: "operator", bob: "read-only", eve: "operator" }))
    await succeeds(
      old.key("--issue-operator", name, "--role", role, "--credential-file", old.path(`${name}.creds`)),
    );
  await succeeds(old.key("-y", "--revoke-operator", "eve"));
}

async function writeHistory(old) {
  const run = async (...argv) => {
    const jid = await old.publish(...argv);
    await old.closed(jid);
    return jid;
  };
  const grain = await run("away", "grains.setval", "rack", "7");
  const mine = await run("away", "mine.send", "note", "mine_function=test.echo", "kept");
  const batch = await run("*", "-b", "1", "test.ping");
  await Promise.all([old.stop("minion-late"), old.stop("minion-away")]);
  const [failed, state, large, values] = await Promise.all([
    run("--credential", old.path("ann.creds"), "-L", "web,away", "cmd.run", "echo broken; exit 3"),
    run("web", "state.apply", "motd"),
    run("web", "cmd.run", LARGE_COMMAND),
    run("web", "test.arg", "{1: é, big: 12345678901234567890, half: 0.5, none: null}"),
  ]);
  const retry = (await old.runJson("jobs.retry", failed, "failed=True", "--async")).jid;
  await old.closed(retry);
  return { grain, mine, batch, failed, state, large, values, retry };
}

/** Leaves a queued job in the log, and a return in a minion's spool. */
async function writeUnfinished(old) {
  const queued = await old.publish(
    "late",
    "--queue-for",
    "3600",
    "cmd.run",
    `echo run >> ${old.path("ran")}`,
  );
  const spooled = await old.publish("web", "cmd.run", waitingFor(old, "gate"));
  // The log says `running` before the minion has the broker's acknowledgement, without which it won't begin.
  await until(() => old.read("gate.started"));
  await until(async () => (await old.outcomes(spooled)).web === "running");
  await until(async () => (await old.outcomes(queued)).late === "queued");
  await old.stop("broker");
  old.write("gate", "");
  await until(() =>
    existsSync(old.path("minions/web/var/lib/brine/minion/spool/unsent", `${spooled}.return`)),
  );
  return { queued, spooled };
}

/** `exact` stays text, which keeps a large integer whole. */
async function historyOf(sandbox, jobs) {
  const told = (...argv) => succeeds(sandbox.run("--out=json", ...argv));
  const each = Object.entries(jobs).map(async ([name, jid]) => [
    name,
    {
      job: JSON.parse(await told("jobs.list_job", jid)),
      outcomes: JSON.parse(await told("jobs.outcomes", jid)),
    },
  ]);
  return {
    ...Object.fromEntries(await Promise.all(each)),
    exact: await told("jobs.lookup_jid", jobs.values),
  };
}

async function factsOf(sandbox) {
  const [grains, mine, keys, fingerprints, operators] = await Promise.all([
    sandbox.runJson("cache.grains", "away"),
    sandbox.runJson("cache.mine", "away"),
    keysOf(sandbox, "-P"),
    keysOf(sandbox, "-F"),
    keysOf(sandbox, "--list-operators"),
  ]);
  return { grains, mine, keys, fingerprints, operators };
}

function columnsOf(sandbox) {
  return sandbox.sql(
    `select table_name::text as view, column_name::text as name, udt_name::text as type
     from information_schema.columns where table_schema = 'brine'`,
  );
}

/** The rows of the views that tell of jobs, in the given columns. */
async function rowsOf(sandbox, columns, jobs) {
  const views = columns.filter(({ name }) => name === "jid").map(({ view }) => view);
  const each = views.map(async (view) => {
    const names = columns.filter((column) => column.view === view).map(({ name }) => `"${name}"`);
    const query = `select row(${names})::text from brine.${view} where jid = any($1) order by 1`;
    return [view, await sandbox.sql(query, [Object.values(jobs)])];
  });
  return Object.fromEntries(await Promise.all(each));
}

const CASES = RELEASES.flatMap((release) => ["postgres", "embedded"].map((database) => [release, database]));

describe.each(CASES)("a sandbox that release %s wrote, on %s", (release, database) => {
  let old: TestSandbox;
  let sandbox: TestSandbox;
  let jobs: Record<string, string>;
  let unfinished: { queued: string; spooled: string };
  const before = {};

  beforeAll(async () => {
    const root = releaseRoot(release);
    old = await TestSandbox.up({ root, fleet: FLEET, files: TREES, args: ["--database", database] });
    sandbox = new TestSandbox(undefined, old.dir);
    const [trimmed] = await Promise.all([writeTrimmedJob(old), writeKeys(old, root)]);
    jobs = { trimmed, ...(await writeHistory(old)) };
    before.history = await historyOf(old, jobs);
    before.list = await old.runJson("jobs.list_jobs");
    before.facts = await factsOf(old);
    if (database === "postgres") {
      before.columns = await columnsOf(old);
      before.rows = await rowsOf(old, before.columns, jobs);
    }
    unfinished = await writeUnfinished(old);
    await old.dev("down");

    sandbox.write("fleet.yaml", JSON.stringify(FLEET.filter(({ id }) => id !== "away")));
    await sandbox.dev("up");
  }, 300_000);
  afterAll(async () => {
    await old?.dev("down");
    await sandbox?.destroy();
  });

  it("has all its history", async () => {
    const history = await historyOf(sandbox, jobs);
    expect(history).toMatchObject(before.history);
    expect(await sandbox.runJson("jobs.list_jobs")).toMatchObject(before.list);
    expect(history).toMatchObject({
      trimmed: { job: { Result: { web: { return: "trimmed" } } } },
      failed: { job: { User: "ann" }, outcomes: { web: { retcode: 3 }, away: { outcome: "not_connected" } } },
      exact: expect.stringContaining("12345678901234567890"),
    });
    expect(history.large.job.Result.web.return === LARGE_OUTPUT).toBe(true);
  });

  it("finds its jobs by function, target, user and minion", async () => {
    const filters = ["search_function=cmd.*", "search_target=away", "search_user=ann", "search_minion=web"];
    expect(Object.keys(await sandbox.runJson("jobs.list_jobs", ...filters))).toEqual([jobs.failed]);
  });

  if (database === "postgres")
    it("has every column of every view, with the same rows", async () => {
      expect(await columnsOf(sandbox)).toEqual(expect.arrayContaining(before.columns));
      expect(await rowsOf(sandbox, before.columns, jobs)).toEqual(before.rows);
      expect(before.rows.state_results).toHaveLength(1);
    });

  it("has its keys, and the grains and mine of a minion that is down", async () => {
    const facts = await factsOf(sandbox);
    expect(facts).toMatchObject(before.facts);
    expect(facts.grains.away).toMatchObject({ role: "away", rack: 7 });
    expect(facts.mine.away).toEqual({ "grains.get": "away", note: "kept" });
    expect(await keysOf(sandbox, "-L")).toMatchObject({
      minions: ["away", "late", "web"],
      minions_pre: ["waiting"],
      minions_rejected: ["refused"],
    });
    expect(await sandbox.returns("web", "mine.get", "rack:7", "note", "grain")).toEqual({
      web: { away: "kept" },
    });
  });

  it("gives each operator the rights that it had", async () => {
    const as = (name) => ["--credential", sandbox.path(`${name}.creds`)];
    expect(await sandbox.returns(...as("ann"), "web", "test.ping")).toEqual({ web: true });
    expect(await sandbox.runJson(...as("bob"), "jobs.lookup_jid", jobs.trimmed)).toEqual({ web: "trimmed" });
    expect((await sandbox.brine(...as("bob"), "web", "test.ping")).stderr).toMatch(/"bob" lacks/);
    expect((await sandbox.brine(...as("eve"), "web", "test.ping")).stderr).toMatch(/refused|revoked/);
  });

  it("runs the queued job once, and delivers the spooled return", async () => {
    const { queued, spooled } = unfinished;
    expect(await sandbox.closed(queued)).toEqual({ late: "succeeded" });
    await until(async () => (await sandbox.outcomes(spooled)).web === "succeeded");
    expect(await sandbox.runJson("jobs.lookup_jid", spooled)).toEqual({ web: "opened" });
    for (const name of ["master", "minion-late"]) {
      await sandbox.kill(name);
      await sandbox.start(name);
    }
    expect(await sandbox.returns("-L", "web,late", "test.ping")).toEqual({ web: true, late: true });
    expect([sandbox.read("ran"), sandbox.read("gate.started")]).toEqual(["run\n", "run\n"]);
  });

  it("takes back the release's minion and client, with the credentials that they had", async () => {
    const stop = startMinion(sandbox, releaseRoot(release), "away");
    try {
      await until(async () => (await old.returns("away", "grains.get", "rack")).away === 7);
    } finally {
      await stop();
    }
  });

  // The log is the same on both databases.
  if (database === "postgres")
    it("projects the same history from the log again", async () => {
      await succeeds(sandbox.spawn("brine-jobcache", ["rebuild"]).done);
      expect(await historyOf(sandbox, jobs)).toMatchObject(before.history);
      const actions = (await sandbox.sql("select action from brine.audit")).map(({ action }) => action);
      expect(actions).toEqual(expect.arrayContaining(["key.request", "key.accept", "operator.issue"]));
    });
});
