import { chmodSync, rmSync } from "node:fs";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { processStat } from "../../../libs/host/system/index.ts";
import { cancelJob } from "../../../libs/protocol/index.ts";
import { plainClient } from "../../support/bus.ts";
import { isAlive, runCommand, until } from "../../support/commands.ts";
import { TestLink } from "../../support/link.ts";
import { gate, marks } from "../../support/marks.ts";
import { TestSandbox } from "../../support/sandbox.ts";

let sandbox: TestSandbox;
let link: TestLink;

beforeAll(async () => {
  sandbox = await TestSandbox.up({
    fleet: ["far", { id: "near", config: { acceptance_wait_time: 0.2 } }],
    master: { event_log_seconds: 1, event_log_max_bytes: 2 * 1024 ** 2, reconnect_grace: 1 },
  });
  link = await TestLink.before(sandbox, "far");
});
afterAll(async () => {
  await link?.close();
  await sandbox?.destroy();
});

const runOf = async (jid, minion) => (await sandbox.runJson("jobs.outcomes", jid))[minion];
const untilOutcome = (jid, minion, outcome) =>
  until(async () => (await runOf(jid, minion))?.outcome === outcome, `${minion} to be ${outcome}`);
const untilAnswers = (minion) =>
  until(async () => (await sandbox.returns(minion, "test.ping"))[minion] === true);
const untilDown = (minion) => until(async () => (await sandbox.runJson("manage.down")).includes(minion));

async function restartMaster() {
  await sandbox.kill("master");
  await sandbox.start("master");
}

/** Starts a command that never ends by itself. */
async function startEndless(minion, name) {
  const command = `echo $$ > ${sandbox.path(name)}; ${gate(sandbox, "never").command}`;
  const jid = await sandbox.publish(minion, "-t", "60", "cmd.run", command);
  return { jid, pid: await until(() => Number(sandbox.read(name))) };
}

/** Waits until all that is in the log now has been trimmed. */
async function untilTrimmed() {
  const { job } = await sandbox.client.publish({
    target: { type: "glob", expr: "near" },
    calls: [{ fun: "test.ping" }],
  });
  const connection = await plainClient(sandbox, "operator.creds");
  const request = JSON.stringify({ seq: job.sequence });
  const read = () => connection.request("$JS.API.STREAM.MSG.GET.BRINE", request, { timeout: 10_000 });
  await until(async () => {
    if ((await read()).json().error?.code === 404) return true;
    // Only a log that is filling up is trimmed past an open job at once.
    const { state } = (await connection.request("$JS.API.STREAM.INFO.BRINE", "", { timeout: 10_000 })).json();
    const filler = { target: "near", calls: [{ fun: "test.echo", args: ["x".repeat(50_000)] }] };
    if (state.bytes < 1024 ** 2) await sandbox.client.follow((await sandbox.client.publish(filler)).job);
    return false;
  }, "the log to be trimmed");
  await connection.close();
}

describe("a kill", () => {
  afterEach(() => link.restore());

  it("that a reset swallows is sent again, also after a plain cancellation", async () => {
    const { jid, pid } = await startEndless("far", "reset");
    await sandbox.run("jobs.cancel", jid);
    link.blackHole();
    expect(await sandbox.runJson("jobs.cancel", jid, "kill=True")).toMatchObject({ killing: ["far"] });
    link.reset();
    link.restore();
    await untilOutcome(jid, "far", "killed");
    expect(isAlive(pid)).toBe(false);
    const { timeline } = await sandbox.runJson("jobs.explain", jid, "far");
    expect(timeline.slice(-2).join("\n")).toMatch(/ ordered the job killed\n.* killed: .* cancelled it/);
  });

  it("of a lost run waits for its minion, through trimming and restarts of the master", async () => {
    const { jid, pid } = await startEndless("far", "lost");
    link.refuse();
    await untilOutcome(jid, "far", "lost");
    await untilTrimmed();
    await restartMaster();
    const { code, stdout, stderr } = await sandbox.run("jobs.cancel", jid, "kill=True", "--out=json");
    expect([code, JSON.parse(stdout)]).toEqual([
      0,
      { cancelled: true, skipped: [], killing: ["far"], when_back: ["far"] },
    ]);
    expect(stderr).toContain("Offline: far.");
    await untilTrimmed();
    await restartMaster();
    expect(isAlive(pid)).toBe(true);
    link.restore();
    await untilOutcome(jid, "far", "killed");
    expect(isAlive(pid)).toBe(false);
  }, 120_000);

  it("of a job whose dispatch was lost closes it, and names the cancellation", async () => {
    const { command, ran } = marks(sandbox, "unstarted");
    await untilAnswers("far");
    link.blackHole();
    const request = { target: { type: "glob", expr: "far" }, calls: [{ fun: "cmd.run", args: [command] }] };
    const { job } = await sandbox.client.publish({ ...request, timeoutSeconds: 4 });
    await sandbox.client.ask(cancelJob, { jid: job.jid, kill: true });
    link.reset();
    link.restore();
    expect(await sandbox.closed(job.jid)).toEqual({ far: "no_response" });
    expect((await runOf(job.jid, "far")).reason).toMatch(/cancelled the job/);
    expect(ran()).toEqual([]);
  });

  it("fails where a crash of the minion and its keeper has left the command behind", async () => {
    const { jid, pid } = await startEndless("near", "orphan");
    await sandbox.kill("minion-near");
    const [, , keeper] = processStat(Number(processStat(pid)[1])).map(Number);
    process.kill(-keeper, "SIGKILL");
    await until(() => !isAlive(keeper));
    await sandbox.start("minion-near");
    await until(async () => /restarted/.test((await runOf(jid, "near")).reason));
    const { code, stdout } = await sandbox.run("jobs.cancel", jid, "kill=True", "--out=json");
    process.kill(pid, "SIGKILL");
    expect([code, JSON.parse(stdout)]).toMatchObject([1, { killing: [], out_of_reach: ["near"] }]);
  });
});

describe("a queued job is skipped", () => {
  const queue = async (name, ...options) => {
    const jid = await sandbox.publish(
      ...options,
      "near",
      "--queue-for",
      "600",
      "cmd.run",
      marks(sandbox, name).command,
    );
    await untilOutcome(jid, "near", "queued");
    return jid;
  };
  const expectSkipped = async (jid, reason) => {
    await sandbox.closed(jid);
    expect(await runOf(jid, "near")).toMatchObject({ outcome: "skipped", reason: `never sent: ${reason}` });
  };
  const issue = (role) => {
    rmSync(sandbox.path("ann.creds"), { force: true });
    return sandbox.key(
      "--issue-operator",
      "ann",
      "--role",
      role,
      "--credential-file",
      sandbox.path("ann.creds"),
    );
  };

  it("when its author is revoked or demoted, but not when the credential is renewed", async () => {
    const asAnn = ["--credential", sandbox.path("ann.creds")];
    await sandbox.stop("minion-near");
    await issue("operator");
    const first = await queue("barred", ...asAnn);
    await sandbox.key("-y", "--revoke-operator", "ann");
    await issue("operator");
    await expectSkipped(first, "its author, ann, was revoked");
    const second = await queue("barred", ...asAnn);
    await issue("read-only");
    await expectSkipped(second, "its author, ann, lost the right to publish");
    await issue("operator");
    const third = await queue("renewed", ...asAnn);
    await issue("admin");
    await sandbox.start("minion-near");
    expect(await sandbox.closed(third)).toEqual({ near: "succeeded" });
    expect(marks(sandbox, "barred").ran()).toEqual([]);
  }, 120_000);

  it("when its key is deleted, and a released one never reaches the host that takes the id", async () => {
    sandbox.signal("minion-near", "SIGSTOP");
    const released = await sandbox.publish("near", "-t", "600", "cmd.run", marks(sandbox, "rebuilt").command);
    await sandbox.kill("minion-near");
    await untilDown("near");
    const queued = await queue("rebuilt");
    await sandbox.key("-y", "-d", "near");
    await expectSkipped(queued, "the minion's key was deleted after the job was published");
    await restartMaster();
    rmSync(sandbox.path("minions/near/pki/minion/minion.seed"));
    await sandbox.start("minion-near");
    await until(async () => (await sandbox.key("-l", "unaccepted")).stdout.includes("near"));
    await sandbox.key("-y", "-a", "near");
    await untilAnswers("near");
    expect(await sandbox.returns("near", "cmd.run", "echo new")).toEqual({ near: "new" });
    expect(marks(sandbox, "rebuilt").ran()).toEqual([]);
    expect((await runOf(released, "near")).outcome).toMatch(/^(pending|no_response)$/);
  }, 120_000);
});

describe("the evidence says why a minion left", () => {
  const stop = () => sandbox.stop("minion-near");
  const jobsOf = (target) => `301 ${target}.target start waiting\n302 shutdown.target start waiting`;

  const STOPPED = "connection closed: the minion was stopped";

  function departureOf(minion) {
    const sql = `select minions.reason, (select reason from brine.presence where minion = $1
      order by connected_at desc limit 1) as last from brine.minions where minion = $1 and not connected`;
    return until(async () => (await sandbox.sql(sql, [minion]))[0]);
  }

  async function expectReason(minion, reason) {
    expect(await departureOf(minion)).toEqual({ reason, last: reason });
    expect((await sandbox.brine(minion, "test.ping")).stdout).toContain(`(${reason})`);
  }

  it.each([
    [STOPPED, "7 brine-minion.service stop running", stop],
    ["connection closed: its host was rebooting", jobsOf("reboot"), stop],
    ["connection closed: its host was shutting down", jobsOf("poweroff"), stop],
    ["connection closed", "", () => sandbox.kill("minion-near")],
  ])("%s", async (reason, jobs, end) => {
    sandbox.write("bin/systemctl", `#!/bin/sh\n[ "$1" = list-jobs ] && echo '${jobs}'\n`);
    chmodSync(sandbox.path("bin/systemctl"), 0o755);
    await stop();
    await departureOf("near");
    const env = { PATH: `${sandbox.path("bin")}:${process.env.PATH}` };
    // A minion waits only briefly for systemctl, and then calls it a plain stop. A busy machine can cause that.
    for (let tries = 0; tries < 4; tries++) {
      await runCommand("brine-dev", ["start", sandbox.dir, "minion-near"], { env });
      await until(
        async () => (await sandbox.sql("select 1 from brine.minions where minion = 'near' and connected"))[0],
      );
      await end();
      if (!jobs.includes(".target") || (await departureOf("near")).reason !== STOPPED) break;
    }
    await expectReason("near", reason);
  });

  it("connection reset", async () => {
    link.refuse();
    await expectReason("far", "connection reset");
  });
});
