import { cpSync, existsSync, readdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { freePort } from "../../../infra/sandbox/layout.ts";
import { findPostgres } from "../../../infra/sandbox/postgres.ts";
import { startCommand, until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";

let sandbox: TestSandbox;
const strays: ReturnType<typeof startCommand>[] = [];

beforeAll(async () => {
  const limited = { process_count_max: 1, master_alive_interval: 0.2 };
  sandbox = await TestSandbox.up({ fleet: ["plain", { id: "limited", config: limited }] });
});
afterAll(async () => {
  await endStrays();
  await sandbox?.destroy();
});

async function endStrays(): Promise<void> {
  for (const { child, done } of strays.splice(0)) {
    child.kill();
    await done;
  }
}

function startMinion(dir: string, env = {}, ...argv: string[]) {
  const minion = startCommand("brine-minion", ["-c", sandbox.path("minions", dir), ...argv], { env });
  strays.push(minion);
  return minion;
}

const waitFor = (name: string): string =>
  `timeout 100 sh -c 'until [ -e ${sandbox.path(name)} ]; do sleep 0.1; done'`;

function failingCheck(name: string, detail: RegExp) {
  return until(async () => {
    const { stdout, code } = await sandbox.run("--out=json", "manage.doctor");
    const finding = JSON.parse(stdout)[name];
    return code === 1 && !finding.ok && detail.test(finding.detail) && finding.remedy;
  }, `${name} to fail with ${detail}`);
}

function listeningPorts(pid: number): number[] {
  const own = readdirSync(`/proc/${pid}/fd`).map((fd) => readlinkSync(`/proc/${pid}/fd/${fd}`));
  return readFileSync(`/proc/${pid}/net/tcp`, "utf8")
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter((fields) => fields[3] === "0A" && own.includes(`socket:[${fields[9]}]`))
    .map(([, address = ""]) => Number.parseInt(address.slice(-4), 16));
}

test("process_count_max declines what can't start in time, and lets quick functions through", async () => {
  const jid = await sandbox.publish(
    "limited",
    "cmd.run",
    `touch ${sandbox.path("held")}; ${waitFor("free")}`,
  );
  await until(() => existsSync(sandbox.path("held")));
  const second = await sandbox.brine("-t", "2", "limited", "cmd.run", `touch ${sandbox.path("second")}`);
  expect(second).toMatchObject({ code: 1, stdout: expect.stringContaining("process_count_max") });
  expect(await sandbox.returns("limited", "test.ping")).toEqual({ limited: true });
  sandbox.write("free", "");
  expect(await sandbox.closed(jid)).toEqual({ limited: "succeeded" });
  expect(existsSync(sandbox.path("second"))).toBe(false);
});

test("the schedule heeds splay and maxrunning, and its runs are jobs in SQL", async ({ skip }) => {
  skip(!findPostgres(), "needs PostgreSQL");
  const slow = `echo run >> ${sandbox.path("slow")}; ${waitFor("finish")}`;
  const schedule = {
    tick: { function: "test.echo", args: ["tock"], seconds: 0.1, splay: 0.05 },
    slow: { function: "cmd.run", args: [slow], seconds: 0.1, maxrunning: 2 },
    splayed: { function: "test.ping", seconds: 0.1, splay: { start: 3000, end: 3600 } },
    cron: { function: "test.ping", cron: "61 * * * *" },
  };
  sandbox.write("minions/plain/minion.d/schedule.conf", JSON.stringify({ schedule }));
  await sandbox.stop("minion-plain");
  await sandbox.start("minion-plain");
  const runs = () =>
    sandbox.sql(`select schedule, "user", outcome, value from brine.jobs join brine.outcomes using (jid)
      join brine.returns using (jid) where schedule is not null`);
  await until(async () => sandbox.read("slow").length >= 8 && (await runs()).length >= 15);
  const tick = { schedule: "tick", user: "schedule@plain", outcome: "succeeded", value: "tock" };
  for (const run of await runs()) expect(run).toEqual(tick);
  expect(sandbox.read("slow")).toBe("run\nrun\n");
  expect(sandbox.read("log/minion-plain.log")).toMatch(/entry \\"cron\\" won't run/);
  rmSync(sandbox.path("minions/plain/minion.d"), { recursive: true });
  await sandbox.stop("minion-plain");
  sandbox.write("finish", "");
});

test.for([2, -2])("a minion whose clock is %i hours off runs jobs on time", async (hours) => {
  sandbox.write(
    "shift.cjs",
    `const [Real, shift] = [Date, ${hours * 3_600_000}];
    globalThis.Date = class extends Real {
      constructor(...given) { super(...(given.length > 0 ? given : [Real.now() + shift])); }
      static now() { return Real.now() + shift; }
    };`,
  );
  await sandbox.stop("minion-plain");
  startMinion("plain", { NODE_OPTIONS: `--require ${sandbox.path("shift.cjs")}` });
  const skew = hours > 0 ? /plain is 7\d{3} s ahead/ : /plain is 7\d{3} s behind/;
  expect(await failingCheck("clock_skew", skew)).toContain("NTP");
  expect(await sandbox.returns("plain", "cmd.run", "echo on time")).toEqual({ plain: "on time" });
  const [{ child, stderr }] = strays;
  expect(stderr).not.toContain("Declined");
  child.kill("SIGSTOP");
  const late = await sandbox.brine("-t", "1", "plain", "cmd.run", `touch ${sandbox.path("late")}`);
  child.kill("SIGCONT");
  expect(late.stdout).toContain("[No response]");
  await until(() => strays[0].stderr.includes("its start deadline had passed"));
  expect(existsSync(sandbox.path("late"))).toBe(false);
  await endStrays();
});

test("the doctor names a copied key and a second claim to an id, and a job runs once", async () => {
  cpSync(sandbox.path("minions/limited"), sandbox.path("minions/copy"), { recursive: true });
  startMinion("copy");
  startMinion("rival", {}, "--join", sandbox.path("join.json"), "--id", "limited");
  const both = /one key is used by 2 processes.*another host claims this id/;
  expect(await failingCheck("id_conflicts", both)).toContain("an id of its own");
  await sandbox.returns("limited", "cmd.run", `echo once >> ${sandbox.path("count")}`);
  await endStrays();
  expect(sandbox.read("count")).toBe("once\n");
});

test("the doctor names a broken pillar, and a database that is down", async ({ skip }) => {
  sandbox.write("pillar/top.sls", "base: {'*': [broken]}");
  sandbox.write("pillar/broken.sls", "a: {{ missing }}");
  expect(await failingCheck("pillar", /broken\.sls/)).toContain("pillar.check");
  skip(!findPostgres(), "the rest needs PostgreSQL");
  await sandbox.stop("database");
  expect(await failingCheck("projection_lag", /database is down/)).toContain("Start PostgreSQL");
  await sandbox.start("database");
});

test("metrics are off until a port is set, and master_alive_interval notices the restart", async () => {
  expect(["master", "jobcache"].flatMap((name) => listeningPorts(sandbox.pid(name)))).toEqual([]);
  const [master, jobcache] = [await freePort(), await freePort()];
  sandbox.write("master", `master_metrics_port: ${master}\njobcache_metrics_port: ${jobcache}`);
  await Promise.all([sandbox.stop("master"), sandbox.stop("jobcache")]);
  const hasLogged = (text: string) =>
    until(() => sandbox.read("log/minion-limited.log").includes(text), text);
  await hasLogged("The master doesn't answer");
  await Promise.all([sandbox.start("master"), sandbox.start("jobcache")]);
  await hasLogged("The master answers again");
  expect(listeningPorts(sandbox.pid("master"))).toEqual([master]);
  await sandbox.returns("limited", "test.ping");
  const scrape = async (port: number) => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  expect((await scrape(master)).split("\n")).toEqual(
    expect.arrayContaining([
      "brine_master_leading 1",
      "brine_minions_accepted 2",
      "brine_jobs_published_total 1",
    ]),
  );
  expect(await scrape(jobcache)).toContain("\nbrine_jobcache_projecting 1\n");
});
