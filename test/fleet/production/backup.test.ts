import { existsSync, readlinkSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { findPostgres } from "../../../infra/sandbox/postgres.ts";
import { which } from "../../../libs/host/system/index.ts";
import { until } from "../../support/commands.ts";
import { query, TestPostgres } from "../../support/postgres.ts";
import { Host, says, stop } from "./host.ts";

const host = new Host();
let postgres: TestPostgres | undefined;
afterAll(async () => {
  await host.destroy();
  await postgres?.remove();
});

const publish = async (...argv: string[]): Promise<string> =>
  /\d{20}/.exec((await host.brine("--async", "-t", "120", ...argv)).output)?.[0] ?? "";
const mark = (name: string): string => `echo ran >> ${host.path(name)}`;
const waitFor = (name: string): string =>
  `timeout 250 sh -c 'until [ -e ${host.path(name)} ]; do sleep 0.1; done'`;

test("a backup under load restores on a fresh host, runs no job again and strands no minion", {
  timeout: 300_000,
}, async ({ skip }) => {
  skip(!findPostgres() || !which("pg_dump"), "needs PostgreSQL and pg_dump");
  postgres = await TestPostgres.create();
  const [first, second] = [await postgres.createDatabase(), await postgres.createDatabase()];
  host.write(
    "master/master",
    JSON.stringify({ file_roots: { base: [host.path("srv/salt")] }, pillar_roots: { base: ["pillar"] } }),
  );
  host.write("srv/salt/motd.txt", "hello\n");
  symlinkSync("motd.txt", host.path("srv/salt/link"));
  host.write("master/pillar/top.sls", "base: {'*': [site]}");
  host.write("master/pillar/site.sls", "owner: ann");
  const { broker, master } = await host.serve("--postgres", first);
  const jobcache = host.start(["brine-jobcache", "-c", "master"]);
  const accept = (id: string) =>
    until(async () => (await host.admin("brine-key", "-y", "-a", id)).code === 0);
  const [web, away] = [host.startMinion("web"), host.startMinion("away")];
  for (const [id, minion] of Object.entries({ web, away })) {
    await says(minion, "waits to be accepted");
    await accept(id);
    await host.answers(id);
  }
  await stop(away);
  await until(async () => (await host.json("brine-run", "manage.down")).includes("away"));
  await host.admin("brine-key", "--issue-operator", "eve", "--credential-file", "eve.creds");
  await host.admin("brine-key", "--revoke-operator", "eve");
  const running = await publish("web", "cmd.run", `${mark("running")}; ${waitFor("go")}; echo finished`);
  const queued = await publish("--queue-for", "600", "away", "cmd.run", mark("queued"));
  await until(() => existsSync(host.path("running")));
  await until(async () => (await query(first, "select from brine.jobs where jid = $1", [queued])).length > 0);
  // The log knows nothing of this, so only the dump can bring it back.
  await query(first, "create table brine_private.from_the_dump ()");

  const [backup, during] = await Promise.all([
    host.admin("brine-master", "backup", "backup.tgz"),
    host.brine("-t", "120", "web", "cmd.run", "true"),
  ]);
  expect([backup.code, during.code], backup.output).toEqual([0, 0]);
  expect(backup.stdout).toMatch(/srv\/salt \(file_roots\)\n {2}The job history, from PostgreSQL\n$/);
  expect(statSync(host.path("backup.tgz")).mode & 0o777).toBe(0o600);

  // The fleet goes on: the queued job runs, and a minion joins with a file that the backup doesn't know.
  host.startMinion("away");
  await until(() => existsSync(host.path("queued")));
  await host.admin("brine-key", "--issue-join-file", "later", "--join-file", "later.json");
  const late = host.start(["brine-minion", "-c", "late", "--join", "later.json", "--id", "late"]);
  await says(late, "waits to be accepted");
  await accept("late");
  await host.answers("late");
  expect(await host.admin("brine-master", "restore", "backup.tgz")).toMatchObject({
    code: 1,
    output: expect.stringContaining("restore overwrites neither"),
  });
  for (const service of [jobcache, master, broker]) await stop(service);
  for (const folder of ["master", "srv"]) rmSync(host.path(folder), { recursive: true });

  await host.sh("head -c -200 backup.tgz > torn.tgz");
  for (const file of ["torn.tgz", "later.json", "absent.tgz"])
    expect((await host.admin("brine-master", "restore", file)).output).toContain("Nothing was restored");
  expect(existsSync(host.path("master"))).toBe(false);
  const restored = await host.admin("brine-master", "restore", "backup.tgz", "--postgres", second);
  expect(restored.output).toContain("The job history is restored");
  await query(second, "table brine_private.from_the_dump");
  expect(readlinkSync(host.path("srv/salt/link"))).toBe("motd.txt");
  await says(host.startBroker(), "Server is ready");
  // Before any master has told the broker.
  expect((await host.brine("--credential", "eve.creds", "web", "test.ping")).output).toContain(
    "refused the credential",
  );
  await host.startMaster();
  host.start(["brine-jobcache", "-c", "master"]);
  for (const id of ["web", "away"]) await host.answers(id);
  expect(await host.json("brine", "-t", "120", "web", "pillar.get", "owner")).toEqual({ web: "ann" });

  host.write("go", "");
  const outcomeOf = async (jid: string) =>
    (await query(second, "select outcome, reason from brine.outcomes where jid = $1", [jid]))[0];
  await until(async () => (await outcomeOf(running))?.outcome === "succeeded");
  // The minion may send its return again, which corrects the verdict.
  const { outcome, reason } = await until(async () => {
    const found = await outcomeOf(queued);
    return found?.outcome !== "queued" && found;
  });
  expect(`${outcome}: ${reason}`).toMatch(/^(succeeded|lost: the master was restored)/);
  expect([host.read("running"), host.read("queued")]).toEqual(["ran\n", "ran\n"]);

  await until(async () => (await host.json("brine-key", "-L")).minions_pre.includes("late"));
  expect((await host.json("brine-run", "manage.doctor")).unknown_minions.detail).toContain("late");
  await accept("late");
  await host.answers("late");

  renameSync(host.path("srv"), host.path("srv.gone"));
  expect((await host.json("brine-run", "manage.doctor")).roots).toMatchObject({
    ok: false,
    detail: `${host.path("srv/salt")} (file_roots) is missing`,
  });
  await postgres.stop();
  expect(await host.admin("brine-master", "backup", "backup.tgz")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Left out: the job history in PostgreSQL.*Left out: .*srv\/salt/s),
  });
});
