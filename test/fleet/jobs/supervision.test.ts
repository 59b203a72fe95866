import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { isAlive, until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";

let sandbox: TestSandbox;

beforeAll(async () => {
  sandbox = await TestSandbox.up({ fleet: ["n1"] });
});
afterAll(() => sandbox?.destroy());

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
    ["at --job-timeout", ["--job-timeout", "2"], () => undefined, /time limit/],
    [
      "when the minion is stopped",
      [],
      () => sandbox.stop("minion-n1").then(() => sandbox.start("minion-n1")),
      /minion was stopped/,
    ],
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
