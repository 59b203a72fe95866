import { readFileSync } from "node:fs";
import { decode } from "@msgpack/msgpack";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { holderOf } from "../../../libs/bus/index.ts";
import { overhear, plainClient } from "../../support/bus.ts";
import { isAlive, PACKAGE_ROOT, until } from "../../support/commands.ts";
import { gate, marks } from "../../support/marks.ts";
import { TestSandbox } from "../../support/sandbox.ts";

const NODEGROUPS = readFileSync(`${PACKAGE_ROOT}/infra/example/master`, "utf8");
const general = (id) => ({ id, grains: { hpc_internal: false } });
let sandbox: TestSandbox;

beforeAll(async () => {
  // Of the four excluded names, one is connected, one is offline, and two were never accepted.
  sandbox = await TestSandbox.up({
    fleet: ["system1", "system2.example.com", "backup-master", "distro-master"].map(general),
    master: NODEGROUPS,
  });
  await sandbox.stop("minion-distro-master");
});
afterAll(() => sandbox?.destroy());

const jidIn = ({ stdout, stderr }) => /\d{20}/.exec(stdout + stderr)[0];
const jobCount = async () => Object.keys(await sandbox.runJson("jobs.list_jobs")).length;

/** The one run of `minion`, after checking that the runner and SQL tell the same. */
async function recorded(jid, minion) {
  const { outcome, reason, retcode } = (await sandbox.runJson("jobs.outcomes", jid))[minion];
  const rows = await sandbox.sql(
    "select outcome, reason, retcode from brine.outcomes where jid = $1 and minion = $2",
    [jid, minion],
  );
  expect(rows).toEqual([{ outcome, reason, retcode }]);
  return rows[0];
}

async function expectSilence(result, minion, outcome, label, evidence) {
  const run = await recorded(jidIn(result), minion);
  expect(run).toEqual({ outcome, reason: expect.stringMatching(evidence), retcode: null });
  const shown = `${minion}:\n    Minion did not return. [${label}]\n    ${run.reason}\n`;
  expect(result).toMatchObject({ code: 1, stdout: expect.stringContaining(shown) });
  expect((await sandbox.run("jobs.lookup_jid", jidIn(result))).stdout).toContain(shown);
}

it("leaves excluded hosts out, whether connected, offline or never accepted", async () => {
  const { command, ran } = marks(sandbox, "patch");
  const result = await sandbox.brine("-N", "patch-normal", "cmd.run", command, "--static", "--out=json");
  expect([result.code, JSON.parse(result.stdout)]).toEqual([0, { system1: "", "system2.example.com": "" }]);
  expect(ran()).toEqual(["system1", "system2.example.com"]);
});

describe("the CLI, jobs.outcomes and brine.outcomes agree on", () => {
  it("succeeded and failed", async () => {
    for (const [retcode, outcome] of [
      [0, "succeeded"],
      [3, "failed"],
    ]) {
      const result = await sandbox.brine("system1", "cmd.run", `echo hi; exit ${retcode}`, "--show-jid");
      expect(result).toMatchObject({
        code: Math.min(retcode, 1),
        stdout: expect.stringContaining("system1:\n    hi\n"),
      });
      expect(await recorded(jidIn(result), "system1")).toMatchObject({ outcome, retcode });
    }
  });

  it("running", async () => {
    const { command, open } = gate(sandbox, "running");
    const jid = await sandbox.publish("system1", "cmd.run", command);
    await until(async () => (await sandbox.outcomes(jid)).system1 === "running");
    expect(await recorded(jid, "system1")).toEqual({ outcome: "running", reason: null, retcode: null });
    open();
    expect(await sandbox.closed(jid)).toEqual({ system1: "succeeded" });
  });

  it("not_connected, without waiting for the timeout", async () => {
    const result = await sandbox.brine("distro-master", "test.ping", "-t", "3600", "--show-jid");
    await expectSilence(
      result,
      "distro-master",
      "not_connected",
      "Not connected",
      /^offline since \d\d:\d\d:\d\d UTC .*\(connection closed: the minion was stopped\)$/,
    );
  });

  it("no_response, for a frozen minion that doesn't run the job when it thaws", async () => {
    const { command, ran } = marks(sandbox, "frozen");
    sandbox.signal("minion-system1", "SIGSTOP");
    const result = await sandbox.brine("system1", "cmd.run", command, "-t", "1", "--show-jid");
    sandbox.signal("minion-system1", "SIGCONT");
    await until(() =>
      sandbox.read("log/minion-system1.log").includes(`"jid":"${jidIn(result)}","msg":"Declined`),
    );
    await expectSilence(result, "system1", "no_response", "No response", /not acknowledged within 1 s/);
    expect(ran()).toEqual([]);
  });

  it("lost, for a minion that is killed mid-job, until its next process delivers the return", async () => {
    const [{ command, ran }, ending] = [marks(sandbox, "lost"), gate(sandbox, "lost")];
    const cli = sandbox.spawn("brine", [
      "system1",
      "cmd.run",
      `${command}; ${ending.command}`,
      "-t",
      "3600",
      "--show-jid",
    ]);
    await until(() => ran().length > 0);
    await sandbox.kill("minion-system1");
    await expectSilence(await cli.done, "system1", "lost", "Lost", /^started at .*, then disconnected at /);
    ending.open();
    await sandbox.start("minion-system1");
    await until(async () => (await recorded(jidIn(cli), "system1")).outcome === "succeeded");
    expect(ran()).toEqual(["system1"]);
  });

  it("unknown_minion", async () => {
    const result = await sandbox.brine("-L", "system1,ghost", "test.ping", "--show-jid");
    await expectSilence(result, "ghost", "unknown_minion", "Unknown minion", /no key has that id/);
  });
});

it("refuses a bad target with its cause, and publishes nothing", async () => {
  sandbox.write("master.d/loop.conf", "nodegroups: {hen: N@egg, egg: N@hen}\n");
  const before = await jobCount();
  for (const [argv, cause] of [
    [["-C", "system1 and and"], /and/],
    [["-N", "nosuch"], /nosuch.*not defined/s],
    [["-N", "hen"], /hen.*egg/s],
    [[""], /empty/],
  ]) {
    expect(await sandbox.brine(...argv, "test.ping")).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(cause),
    });
  }
  expect(await jobCount()).toBe(before);
});

it("applies an edited nodegroup at once, and publishes nothing while the edit is broken", async () => {
  for (const minion of ["system1", "backup-master"]) {
    sandbox.write("master.d/loop.conf", `nodegroups: {one: L@${minion}}\n`);
    expect(await sandbox.returns("-N", "one", "test.ping")).toEqual({ [minion]: true });
  }
  sandbox.write("master.d/loop.conf", "nodegroups: {one: [\n");
  const result = await sandbox.brine("-N", "one", "test.ping");
  sandbox.write("master.d/loop.conf", "");
  expect(result).toMatchObject({ stdout: "", stderr: expect.stringMatching(/loop\.conf.*line/s) });
  expect(result.code).toBe(1);
});

it("shows a plain NATS subscriber a job, its returns and a presence change", async () => {
  const connection = await plainClient(sandbox, "operator.creds");
  const { version } = connection.info;
  const [jobs, returns, presence] = await Promise.all(
    ["job", "return.*", "presence.*"].map((rest) => overhear(connection, `brine.v1.log.${rest}`)),
  );
  const jid = await sandbox.publish("system2*", "test.echo", "hello");
  await sandbox.start("minion-distro-master");
  await until(() => returns.length > 0 && presence.length > 0);
  await connection.close();
  expect(decode(jobs[0].data)).toMatchObject({
    type: "published",
    jid,
    roster: ["system2.example.com"],
    calls: [{ fun: "test.echo", args: ["hello"] }],
  });
  expect([returns[0].subject, decode(returns[0].data)]).toMatchObject([
    "brine.v1.log.return.system2%2Eexample%2Ecom",
    { type: "returned", jid, value: "hello" },
  ]);
  const { client } = presence[0].json();
  // Later brokers put the account's name in `name_tag`.
  const minion = version.startsWith("2.9.") ? client.name_tag : holderOf(client.jwt).name;
  expect([presence[0].subject, minion]).toEqual(["brine.v1.log.presence.connect", "distro-master"]);
});

it("disconnects a deleted minion, leaves it off new rosters, and keeps it in old jobs", async () => {
  const old = await sandbox.publish("backup-master", "test.ping");
  await sandbox.closed(old);
  expect((await sandbox.key("-y", "-d", "backup-master")).code).toBe(0);
  await until(() => sandbox.read("log/minion-backup-master.log").includes("waits to be accepted"));
  await sandbox.dev("up");
  expect(isAlive(sandbox.pid("minion-backup-master"))).toBe(true);
  expect(Object.keys(await sandbox.returns("*", "test.ping"))).toEqual([
    "distro-master",
    "system1",
    "system2.example.com",
  ]);
  expect(await sandbox.outcomes(old)).toEqual({ "backup-master": "succeeded" });
  await sandbox.key("-y", "-a", "backup-master");
  await until(async () => (await sandbox.returns("backup-master", "test.ping"))["backup-master"] === true);
});
