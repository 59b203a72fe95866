import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { askJobcacheStatus, listJobs } from "../../../libs/protocol/index.ts";
import { until } from "../../support/commands.ts";
import { query, viewContents } from "../../support/postgres.ts";
import { TestSandbox } from "../../support/sandbox.ts";

/** The job history through the real commands. */

let sandbox: TestSandbox;

const jobcache = (...argv: string[]) => sandbox.spawn("brine-jobcache", argv).done;
const caughtUp = () => until(async () => !(await sandbox.client.ask(listJobs, { limit: 1 })).lag);

describe("on PostgreSQL", () => {
  let url: string;

  beforeAll(async () => {
    sandbox = await TestSandbox.up({ fleet: ["web01", "web02"], args: ["--simulate", "20"] });
    url = (await sandbox.status()).postgres;
  });
  afterAll(() => sandbox?.destroy());

  test("jobs run while the database is down, lookups say so, and each return then appears once", async () => {
    await sandbox.stop("minion-web02");
    await sandbox.kill("database");
    const { stdout, stderr, code } = await sandbox.brine("--show-jid", "web*", "cmd.run", "echo meanwhile");
    expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringMatching(/meanwhile.*Not connected/s) });
    const jid = /\d{20}/.exec(stdout + stderr)?.[0] ?? "";
    for (const failed of await Promise.all([sandbox.run("jobs.lookup_jid", jid), jobcache("status")]))
      expect(failed).toMatchObject({ code: 69, stderr: expect.stringContaining("database is down") });
    await sandbox.start("database");
    expect(await sandbox.outcomes(jid)).toEqual({ web01: "succeeded", web02: "not_connected" });
    expect(await query(url, "select minion, value from brine.returns")).toEqual([
      { minion: "web01", value: "meanwhile" },
    ]);
    expect(sandbox.read("log/jobcache.log")).toContain("database is down");
    expect(sandbox.read("log/jobcache.log")).not.toBe("");
    expect(sandbox.read("log/jobcache.log")).not.toContain(new URL(url).password);
  });

  test("kill -9 under load, a rebuild and an undisturbed run all give the same views", async () => {
    let loading = true;
    let jobs = 0;
    const load = (async () => {
      for (; loading; jobs++) {
        const calls = [{ fun: "test.echo", args: [`job ${jobs}`] }];
        const { job } = await sandbox.client.publish({ target: "*", calls });
        await sandbox.client.follow(job);
      }
    })();
    for (const further of fc.sample(fc.integer({ min: 1, max: 3 }), { seed: 5, numRuns: 5 })) {
      const killAfter = jobs + further;
      await until(() => jobs >= killAfter);
      await sandbox.kill("jobcache");
      await sandbox.start("jobcache");
    }
    await sandbox.start("minion-web02");
    const during = await jobcache("rebuild");
    expect(during).toMatchObject({ code: 0, stderr: expect.stringContaining("(100%)") });
    loading = false;
    await load;
    await caughtUp();
    const disturbed = await viewContents(url);
    expect(disturbed.outcomes).toHaveLength(2 + 22 * jobs);
    expect(disturbed.presence).toHaveLength(23);

    const rebuilt = await jobcache("rebuild", "--out=json");
    expect(JSON.parse(rebuilt.stdout)).toMatchObject({ jobs: jobs + 1, presence_rebuilt: true });
    expect(await viewContents(url)).toEqual(disturbed);

    await sandbox.stop("jobcache");
    await query(url, "drop schema brine, brine_private cascade");
    const behind = JSON.parse((await jobcache("status", "--out=json")).stdout);
    expect(behind).toMatchObject({ projecting: false, sequence: 0 });
    expect(behind.lag.events).toBeGreaterThan(22 * jobs);
    await sandbox.start("jobcache");
    await caughtUp();
    expect(await viewContents(url)).toEqual(disturbed);
  });

  test("it stops on SIGTERM while the database is frozen", async () => {
    const backends = await query<{ pid: number }>(
      url,
      "select pid from pg_stat_activity where application_name = 'brine-jobcache'",
    );
    for (const { pid } of backends) process.kill(pid, "SIGSTOP");
    try {
      await sandbox.publish("web01", "test.ping");
      await sandbox.stop("jobcache");
    } finally {
      for (const { pid } of backends) process.kill(pid, "SIGCONT");
    }
    expect(sandbox.read("log/jobcache.log").trimEnd().split("\n").at(-1)).toContain("Stopped.");
  });

  test("retention empties the history and the log, and minions and their grains outlive both", async () => {
    const before = await viewContents(url);
    await sandbox.stop("master");
    sandbox.write("master", "keep_jobs_seconds: 1\n");
    await sandbox.start("master");
    await sandbox.start("jobcache");
    await until(async () => (await query(url, "select from brine.outcomes")).length === 0);
    const trimmed = async () => JSON.parse((await jobcache("rebuild", "--out=json")).stdout).jobs === 0;
    await until(trimmed);
    await until(async () => (await query(url, "select from brine.jobs")).length === 0);
    expect((await viewContents(url)).minions).toEqual(before.minions);

    await query(url, "drop schema brine, brine_private cascade");
    await until(async () => (await query(url, "select from brine.minions where connected")).length === 22);
    expect((await viewContents(url)).minions).toEqual(before.minions);
  });
});

test("the embedded database survives kill -9", async () => {
  sandbox = await TestSandbox.up({ fleet: ["web01"], args: ["--database", "embedded"] });
  try {
    const jid = await sandbox.publish("web01", "cmd.run", "printf 'a\\0b'");
    await sandbox.closed(jid);
    await sandbox.kill("jobcache");
    await sandbox.start("jobcache");
    expect(await sandbox.runJson("jobs.lookup_jid", jid)).toEqual({ web01: "a\0b" });
    expect((await sandbox.client.ask(askJobcacheStatus, {})).pid).toBe(sandbox.pid("jobcache"));
    expect((await jobcache("status")).stdout).toMatch(/embedded\nJobcache: +projecting\n.*Lag: +none/s);
    expect(await jobcache("rebuild")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Stop brine-jobcache"),
    });
  } finally {
    await sandbox.destroy();
  }
});
