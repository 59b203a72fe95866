import { createHash } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { isAlive, until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";

const SITE_MODULE = `
const { once } = require("node:events");
const { writeFileSync } = require("node:fs");
const { writeFile } = require("node:fs/promises");

exports.tidy = async function (path) {
  writeFileSync(path, String(process.pid));
  await once(this.signal, "abort");
  await writeFile(path + ".tidied", this.signal.reason.message);
  return "finished";
};
exports.spin = (path) => {
  process.on("SIGTERM", () => {});
  writeFileSync(path, String(process.pid));
  for (;;);
};
exports.huge = () => "x".repeat(2 ** 27);
exports.relay = async function (calls) {
  const returns = [];
  for (const [fun, args, kwargs] of calls) returns.push(await this.call(fun, args, kwargs));
  return returns;
};
exports.crash = () => process.exit(7);
exports.chatter = async function () {
  console.log("a stray print");
  return (await this.run("readlink /proc/$$/fd/* | grep -c socket:")).stdout;
};`;

/** The limit counts from before the job's process starts, and that must have noted its pid by then. */
const TIME_LIMIT = ["--job-timeout", "10"];

const moduleDir = mkdtempSync(join(tmpdir(), "brine-modules-"));
let sandbox: TestSandbox;

beforeAll(async () => {
  writeFileSync(join(moduleDir, "site.cjs"), SITE_MODULE);
  sandbox = await TestSandbox.up({ fleet: [{ id: "n1", config: { module_dirs: [moduleDir] } }] });
});
afterAll(async () => {
  await sandbox?.destroy();
  rmSync(moduleDir, { recursive: true });
});

describe("a job's whole process group ends, and the outcome is killed with the cause,", () => {
  /** A grandchild that ignores SIGTERM. */
  const stubborn = (name) =>
    `echo before; sh -c 'trap "" TERM; echo $$ > ${sandbox.path(name)}; exec sleep 600' & wait`;
  const inState = (command) => ["state.single", "cmd.run", `name=${command}`];

  it.each([
    ["on saltutil.kill_job", [], (jid) => sandbox.brine("n1", "saltutil.kill_job", jid), /SIGKILL/],
    ["on saltutil.term_job", [], (jid) => sandbox.brine("n1", "saltutil.term_job", jid), /SIGTERM/],
    [
      "on saltutil.kill_job of a state run",
      [],
      (jid) => sandbox.brine("n1", "saltutil.kill_job", jid),
      /SIGKILL/,
      inState,
    ],
    ["at --job-timeout", TIME_LIMIT, () => undefined, /time limit/],
  ])("%s", async (title, options, end, cause, call = (command) => ["cmd.run", command]) => {
    const name = title.replace(/\W/g, "");
    const jid = await sandbox.publish("n1", ...call(stubborn(name)), ...options);
    const grandchild = await until(() => Number(sandbox.read(name)));
    await end(jid);
    expect(await sandbox.closed(jid)).toEqual({ n1: "killed" });
    expect((await sandbox.runJson("jobs.outcomes", jid)).n1.reason).toMatch(cause);
    expect((await sandbox.runJson("jobs.lookup_jid", jid)).n1).toMatch(cause);
    await until(() => !isAlive(grandchild));
  });
});

describe("a site module", () => {
  const kill = (jid) => sandbox.brine("n1", "saltutil.kill_job", jid);
  const term = (jid) => sandbox.brine("n1", "saltutil.term_job", jid);

  /** Gives the cause, once the job has ended as killed and its process is gone. */
  async function killed(fun, name, options, end, retcode) {
    const jid = await sandbox.publish("n1", fun, sandbox.path(name), ...options);
    const pid = await until(() => Number(sandbox.read(name)));
    await end(jid);
    expect(await sandbox.closed(jid)).toEqual({ n1: "killed" });
    const run = (await sandbox.runJson("jobs.outcomes", jid)).n1;
    expect(run.retcode).toBe(retcode);
    expect((await sandbox.runJson("jobs.lookup_jid", jid)).n1).toBe(`The job was killed: ${run.reason}.`);
    await until(() => !isAlive(pid));
    return run.reason;
  }

  it.each([
    ["kill_job", [], kill, -9, /sent it SIGKILL/],
    ["job-timeout", TIME_LIMIT, () => undefined, -15, /time limit/],
  ])("sees its signal fire on %s, and may tidy up", async (name, options, end, retcode, cause) => {
    const reason = await killed("site.tidy", name, options, end, retcode);
    expect(reason).toMatch(cause);
    expect(sandbox.read(`${name}.tidied`)).toBe(reason);
  });

  it("is ended although it heeds neither its signal nor SIGTERM", async () => {
    expect(await killed("site.spin", "spin", [], term, -15)).toMatch(/sent it SIGTERM/);
  });

  it("may print, and its commands don't inherit the line to the daemon", async () => {
    expect(await sandbox.returns("n1", "site.chatter")).toEqual({ n1: "0" });
  });

  it("reaches the host through the daemon", async () => {
    const other = await sandbox.publish("n1", "cmd.run", `echo > ${sandbox.path("other")}; sleep 600`);
    await until(() => sandbox.read("other"));
    const steps = [
      [["grains.setval", ["rack", 7]], { rack: 7 }],
      [["grains.get", ["rack"]], 7],
      [["pillar.items"], {}],
      [["cp.list_master"], []],
      [["cp.hash_file", ["salt://absent"]], ""],
      [["mine.send", ["test.ping"], { allow_tgt: "n*" }], true],
      [["mine.get", ["n1", "test.ping"]], { n1: true }],
      [["mine.delete", ["test.ping"]], true],
      [["mine.get", ["n1", "test.ping"]], {}],
      [["status.ping_master"], true],
      [["saltutil.running"], [expect.objectContaining({ jid: other, fun: "cmd.run", tgt: "n1" })]],
      [["saltutil.kill_job", ["no such job"]], ""],
      [["saltutil.kill_job", [other]], expect.stringMatching(/^Signal 9 sent/)],
    ];
    const { n1 } = await sandbox.returns("n1", "site.relay", JSON.stringify(steps.map(([call]) => call)));
    expect(n1).toEqual(steps.map(([, expected]) => expected));
  });

  it("is told that it ran, when its return is too large to leave its process", async () => {
    expect((await sandbox.returns("n1", "site.huge")).n1).toMatch(
      /^ERROR: The job ran, but its return can't be sent: .* over the limit/,
    );
  });

  it("fails its job by ending its process", async () => {
    expect((await sandbox.returns("n1", "site.crash")).n1).toMatch(
      /process exited with code 7 before it returned/,
    );
  });
});

it("tells a signal from a command's own timeout", async () => {
  const signalled = await sandbox.publish("n1", "cmd.run", "kill -9 $$");
  const timedOut = await sandbox.publish("n1", "cmd.run", "sleep 600", "timeout=1");
  expect([await sandbox.closed(signalled), await sandbox.closed(timedOut)]).toEqual([
    { n1: "killed" },
    { n1: "failed" },
  ]);
});

it("delivers a 20 MB return whole, live and afterwards", async () => {
  const digest = (text) => createHash("sha256").update(text).digest("hex");
  const expected = digest(Array.from({ length: 2_700_000 }, (_, index) => index + 1).join("\n"));
  const result = await sandbox.brine("n1", "cmd.run", "seq 2700000", "--out=json", "--show-jid");
  const { n1 } = JSON.parse(result.stdout);
  expect([n1.length > 20e6, digest(n1)]).toEqual([true, expected]);
  expect(digest((await sandbox.runJson("jobs.lookup_jid", /\d{20}/.exec(result.stderr)[0])).n1)).toBe(
    expected,
  );
});

it("cuts 1 GB of output at the limit, says so, and keeps the exit code", async () => {
  const { n1 } = await sandbox.returns("n1", "cmd.run_all", "yes | head -c 1000000000; exit 5");
  expect([n1.retcode, n1.stdout.length < 40e6]).toEqual([5, true]);
  expect(n1.stdout.slice(-200)).toMatch(/truncated at the limit/);
  for (const name of ["minion-n1", "master", "broker"]) {
    const peakKiB = Number(
      /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${sandbox.pid(name)}/status`, "utf8"))[1],
    );
    expect(peakKiB * 1024, name).toBeLessThan(800e6);
  }
});

it("replaces bytes that aren't UTF-8 visibly", async () => {
  expect(await sandbox.returns("n1", "cmd.run", "printf 'caf\\351 ok'")).toEqual({ n1: "caf\ufffd ok" });
});
