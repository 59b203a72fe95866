import fc from "fast-check";
import { beforeEach, describe, expect, test } from "vitest";
import { isJobEntry, JobState } from "../../../libs/protocol/index.ts";
import { dict, type Value } from "../../../libs/python/index.ts";
import { CursorMovedError, readCursor } from "../../../services/jobcache/database/cursor.ts";
import { commitBatch } from "../../../services/jobcache/projection/batch.ts";
import { findActiveJobs, findJobs } from "../../../services/jobcache/queries/list.ts";
import { findJob } from "../../../services/jobcache/queries/look-up.ts";
import { removeSomeExpired } from "../../../services/jobcache/retention.ts";
import { query, viewContents } from "../../support/postgres.ts";
import * as say from "./events.ts";
import { database, empty, entriesOf, project, START, timeOf, url, useHistory } from "./projected.ts";

const [JOB, OTHER, THIRD] = [say.jidOf(2), say.jidOf(4), say.jidOf(6)];

useHistory();
beforeEach(empty);

const rows = async (text: string) => (await query(url, text)).map((row) => Object.values(row));

test("any batching of a log gives the same views, with the outcomes of the shared fold", async () => {
  const minion = fc.constantFrom("a", "b", "c");
  const jid = fc.constantFrom(JOB, OTHER);
  const session = fc.integer({ min: 1, max: 3 });
  const silence = fc.constantFrom("queued", "not_connected", "no_response", "lost", "expired", "skipped");
  const event = fc.oneof(
    fc.tuple(jid, minion, session).map((args) => say.started(...args)),
    fc.tuple(jid, minion, fc.nat(9), fc.nat(1)).map((args) => say.returned(...args)),
    fc.tuple(jid, minion, silence, session).map((args) => say.verdict(...args)),
    fc.tuple(jid, minion).map(([jid, name]): say.Said => ({ name, event: { type: "interrupted", jid } })),
    fc.tuple(fc.constantFrom(say.jidOf(1), say.jidOf(3)), minion).map((args) => say.scheduled(...args)),
    fc.tuple(minion, fc.constantFrom("accepted", "accepted", "deleted")).map((args) => say.key(...args)),
    fc.tuple(minion, fc.nat(9)).map(([name, rack]) => say.grains(name, { rack })),
    fc.tuple(minion, session).map((args) => say.connected(...args)),
    fc.tuple(minion, session).map((args) => say.disconnected(...args)),
  );
  const opening = [
    say.key("a"),
    say.key("b"),
    say.published(JOB, ["a", "b"]),
    say.published(OTHER, ["a", "b", "c"], { release: { minions: ["a"], startBy: START } }),
  ];
  const steps = fc.array(fc.tuple(event, fc.boolean()), { minLength: 20, maxLength: 40 });
  const property = fc.asyncProperty(steps, async (script) => {
    const all = [...opening, ...script.map(([said]) => said)];
    await empty();
    await project(...all);
    const atOnce = await viewContents(url);
    await empty();
    let batch = [...opening];
    for (const [said, startsBatch] of script) {
      if (startsBatch) await project(...batch.splice(0));
      batch = [...batch, said];
    }
    await project(...batch);
    expect(await viewContents(url)).toEqual(atOnce);

    const entries = entriesOf(all).filter(isJobEntry);
    for (const { event, ...entry } of entries) {
      if (event.type !== "published") continue;
      const folded = new JobState({ ...entry, event });
      for (const later of entries) folded.apply(later);
      const { job } = await findJob(database.db, { jid: event.jid });
      const expected = Array.from(folded.runs, ([minion, { instances, session, interrupted, ...run }]) => {
        return { minion, ...run };
      });
      expect(job?.runs).toEqual(expected);
      expect(job?.closed).toBe(folded.isClosed);
      const [totals] = await query(url, "select * from brine.job_totals where jid = $1", [event.jid]);
      expect(totals).toMatchObject(folded.counts);
    }
  });
  await fc.assert(property, { seed: 5, numRuns: 12 });
});

describe("jobs", () => {
  test("only the first return of a released roster minion is stored", async () => {
    await project(
      say.published(JOB, ["a", "waiting"], { release: { minions: ["a"], startBy: START } }),
      say.returned(JOB, "a", null),
      say.returned(JOB, "waiting"),
      say.returned(JOB, "stranger"),
      say.returned(OTHER, "a"),
    );
    await project(say.returned(JOB, "a", "again"));
    expect(await rows("select jid, minion, value::text from brine.returns")).toEqual([[JOB, "a", "null"]]);
  });

  test("totals give the duration once the job closes, and a late event corrects them", async () => {
    const selection = {
      expanded: "",
      tree: [],
      groups: [],
      undecided: [{ reason: "no grains", minions: ["c"] }],
    };
    const totals = "select duration::text, succeeded, running, silent, undecided from brine.job_totals";
    await project(say.published(JOB, ["a"], { selection }), say.started(JOB, "a"));
    expect(await rows(totals)).toEqual([[null, 0, 1, 0, 1]]);
    await project(say.verdict(JOB, "a", "lost"));
    expect(await rows(totals)).toEqual([["00:00:02.000002", 0, 0, 1, 1]]);
    await project(say.returned(JOB, "a"));
    expect(await rows(totals)).toEqual([["00:00:03.000003", 1, 0, 0, 1]]);
    expect(await rows("select minion, reason from brine.undecided")).toEqual([["c", "no grains"]]);
    expect((await findJob(database.db, { jid: JOB, selection: true })).job?.selection).toEqual(selection);
  });

  test("names that no index could hold stay apart", async () => {
    const names = ["nul\0a", "nul\uFFFDa", "\ud800", ...["x", "y"].map((end) => "漢".repeat(9000) + end)];
    await project(say.published(JOB, names, { release: undefined, target: { type: "list", expr: names } }));
    await project(...names.map((name) => say.verdict(JOB, name, "unknown_minion")));
    expect(await rows("select outcome, count(*) from brine.outcomes group by 1")).toEqual([
      ["unknown_minion", 5],
    ]);
  });

  test("a scheduled run counts once, and takes the next odd jid when another minion has its own", async () => {
    const proposed = say.jidOf(1);
    await project(say.scheduled(proposed, "a"), say.scheduled(proposed, "a"), say.scheduled(proposed, "b"));
    await project(say.scheduled(proposed, "b"), say.scheduled(proposed, "c"));
    expect(await rows(`select jid, "user", schedule from brine.jobs order by jid`)).toEqual([
      [proposed, "schedule@a", "beat"],
      [say.jidOf(3), "schedule@b", "beat"],
      [say.jidOf(5), "schedule@c", "beat"],
    ]);
  });

  test("each state is a row, in the order of the run, with no command as its label", async () => {
    const run = new Map<Value, Value>([
      say.state("cmd.run", "login --token hush", { __run_num__: 2, result: false, comment: ["no", "\0"] }),
      say.state("file.managed", "/etc/motd", { __run_num__: 0, changes: dict({ diff: "New file" }) }),
      say.state("cmd.run", "reload", { __run_num__: 1, name: "x".repeat(50_000), result: null }),
      ["not a state", 1],
    ]);
    await project(
      say.published(JOB, ["a", "b"], say.calling("test.ping", "state.apply")),
      say.returned(JOB, "a", dict({ "test.ping": run, "state.apply": run })),
      say.returned(JOB, "b", dict({ "state.apply": ["Rendering SLS failed"] })),
    );
    expect(
      await rows("select label, fun, result, changes, comment from brine.state_results order by position"),
    ).toEqual([
      ["/etc/motd", "file.managed", true, { diff: "New file" }, ""],
      ["reload", "cmd.run", null, null, ""],
      [null, "cmd.run", false, null, "no\n\uFFFD"],
    ]);
    expect(await rows("select minion, states, changed, would_change, failed from brine.state_runs")).toEqual([
      ["a", 3, 1, 1, 1],
    ]);
  });
});

describe("minions", () => {
  test("grains and presence count only for an accepted key, and presence outlives it", async () => {
    await project(say.grains("a", { early: true }), say.connected("a"), say.key("a"));
    expect(await rows("select minion, connected, since, grains from brine.minions")).toEqual([
      ["a", false, null, null],
    ]);
    await project(say.connected("a", 2), say.grains("a", { os: "Debian" }));
    expect(await rows("select connected, grains from brine.minions")).toEqual([
      [true, { id: "a", os: "Debian" }],
    ]);
    await project(say.key("a", "deleted"));
    expect(await rows("select * from brine.minions")).toEqual([]);
    await project(say.key("a", "accepted", "Unew"));
    expect(await rows("select connected, grains from brine.minions")).toEqual([[false, null]]);
    expect(await rows("select (disconnected_at - connected_at)::text, reason from brine.presence")).toEqual([
      ["00:00:02.000002", "key deleted"],
    ]);
  });

  test("a checkpoint supplies connects that were trimmed, and repeats none", async () => {
    const online = (name: string) => ({ connections: [say.connectionOf(name, 1)], since: START, ended: [] });
    const presence = ["missed", "seen", "left"].map((name): [string, ReturnType<typeof online>] => [
      name,
      online(name),
    ]);
    await project(...["missed", "seen", "left"].map((name) => say.key(name)), say.connected("seen"));
    await project(say.disconnected("left"), {
      name: "",
      event: { type: "checkpoint", asOf: 4, jobsFrom: 1, presence },
    });
    expect(await rows("select minion from brine.minions where connected order by 1")).toEqual([
      ["missed"],
      ["seen"],
    ]);
    expect(await rows("select minion from brine.presence order by 1")).toEqual([["missed"], ["seen"]]);
  });
});

describe("what the database refuses", () => {
  async function withRule(table: string, check: string, work: () => Promise<void>): Promise<void> {
    await query(url, `alter table brine_private.${table} add constraint rule check (${check})`);
    await work().finally(() => query(url, `alter table brine_private.${table} drop constraint rule`));
  }

  test("is set aside, and the rest of its batch is stored", async () => {
    await withRule("returns", "minion <> 'b'", () =>
      project(say.published(JOB, ["a", "b", "c"]), ...["a", "b", "c"].map((name) => say.returned(JOB, name))),
    );
    expect(await rows("select minion from brine.returns order by 1")).toEqual([["a"], ["c"]]);
    expect(await rows("select sequence, subject, problem from brine.set_aside")).toEqual([
      [3, "subject.b", expect.stringMatching(/^The database refused it: .*"rule"/)],
    ]);
  });

  test("keeps its outcome and its exact value when only the JSON is at fault", async () => {
    await project(say.published(JOB, ["a"]), say.returned(JOB, "a", 10n ** 140_000n));
    expect(
      await rows("select outcome, value from brine.outcomes join brine.returns using (jid, minion)"),
    ).toEqual([["succeeded", "[This value has no copy in JSON.]"]]);
    expect(await rows("select problem from brine.set_aside")).toEqual([
      [expect.stringContaining("without its copy")],
    ]);
  });

  test("is not confused with a fault of the database, which commits nothing", async () => {
    await query(url, "alter table brine_private.returns rename to away");
    const failing = project(say.published(JOB, ["a"]), say.returned(JOB, "a"));
    await expect(failing).rejects.toThrow("does not exist");
    await query(url, "alter table brine_private.away rename to returns");
    expect(Object.values(await viewContents(url)).flat()).toEqual([]);
    expect(await readCursor(database.db)).toEqual({ sequence: 0, time: 0 });
  });

  test("a batch from a stale cursor changes nothing", async () => {
    await project(say.key("a"));
    const stale = commitBatch(database.db, { sequence: 0, time: 0 }, entriesOf([say.key("b")]));
    await expect(stale).rejects.toThrow(CursorMovedError);
    expect(await rows("select minion from brine.minions")).toEqual([["a"]]);
  });
});

describe("listing", () => {
  const listed = async (request: Parameters<typeof findJobs>[1]) =>
    (await findJobs(database.db, request)).jobs.map(({ jid }) => jid);

  test("filters as Salt does, by globs over the function and the target's text", async () => {
    await project(
      say.published(JOB, ["a"], { target: { type: "glob", expr: "web*" } }),
      say.published(OTHER, ["a"], {
        ...say.calling("cmd.run", "test.echo"),
        target: { type: "list", expr: ["db1", "db_2"] },
      }),
      say.published(THIRD, ["a"], {
        ...say.calling("cmd.run_all"),
        target: { type: "glob", expr: "100%\\" },
      }),
    );
    expect(await listed({})).toEqual([THIRD, OTHER, JOB]);
    expect(await listed({ functions: ["cmd.run"] })).toEqual([OTHER]);
    expect(await listed({ functions: ["test.*"], targets: ["db[!2-9]", "nul\0"] })).toEqual([OTHER]);
    expect(await listed({ targets: ["web[*]", "100%\\"] })).toEqual([THIRD, JOB]);
    expect(await listed({ targets: ["web01", "db", "db1,db_2"] })).toEqual([]);
    expect(await listed({ from: timeOf(2), to: timeOf(2) })).toEqual([OTHER]);
  });

  test("pages through many jobs, and says when the limit cut the list", async () => {
    const jids = Array.from({ length: 600 }, (_, at) => say.jidOf(2 * at));
    await project(...jids.map((jid) => say.published(jid, ["a"])));
    expect(await listed({})).toEqual(jids.toReversed());
    expect((await findJobs(database.db, { limit: 599 })).more).toBe(true);
    expect((await findJobs(database.db, { limit: 600 })).more).toBe(false);
  });

  test("active jobs come with their pids", async () => {
    await project(say.published(JOB, ["a", "b", "c"]), say.started(JOB, "a"), say.returned(JOB, "b"));
    await project(say.published(OTHER, ["a"]), say.returned(OTHER, "a"));
    expect((await findActiveJobs(database.db, {})).jobs).toMatchObject([
      { jid: JOB, running: [{ minion: "a", pid: 4242 }], returned: ["b"], waiting: ["c"] },
    ]);
  });
});

test("retention removes whole closed jobs and ended presence, and nothing that still holds", async () => {
  const states = new Map([say.state("test.nop", "x")]);
  await project(say.key("a"), say.grains("a", { os: "Debian" }), say.connected("a"), say.disconnected("a"));
  await project(say.connected("a", 2), { name: "a", event: { type: "unreadable", problem: "garbage" } });
  await project(say.published(JOB, ["a"], say.calling("state.apply")), say.returned(JOB, "a", states));
  await project(say.published(OTHER, ["a"]), say.published(THIRD, ["a"]), say.returned(THIRD, "a"));
  while (await removeSomeExpired(database.db, timeOf(11)));
  const contents = await viewContents(url);
  expect(JSON.stringify(contents)).not.toContain(JOB);
  expect(await rows("select jid from brine.outcomes order by 1")).toEqual([[OTHER], [THIRD]]);
  expect(await rows("select disconnected_at, grains from brine.presence, brine.minions")).toEqual([
    [null, { id: "a", os: "Debian" }],
  ]);
  expect(contents.set_aside).toEqual([]);
});

test("every view and column has a comment", async () => {
  const uncommented = await rows(`
    select relname, attname from pg_class join pg_attribute on attrelid = pg_class.oid
    where relnamespace = 'brine'::regnamespace
      and (obj_description(pg_class.oid) is null or col_description(pg_class.oid, attnum) is null)`);
  expect(uncommented).toEqual([]);
});
