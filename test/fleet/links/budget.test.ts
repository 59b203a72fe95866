import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { until } from "../../support/commands.ts";
import { gate, marks } from "../../support/marks.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { storedBy } from "./stored.ts";

const MB = 1_000_000;
const minions = ["a", "b", "c"];
let sandbox: TestSandbox;

beforeAll(async () => {
  sandbox = await TestSandbox.up({ fleet: minions, master: { event_log_max_bytes: 40 * MB } });
}, 240_000);
afterAll(() => sandbox?.destroy());

const printing = (bytes: number) => `head -c ${bytes} /dev/zero | tr '\\0' x`;
const spool = (...path) => sandbox.path("minions/a/var/lib/brine/minion/spool", ...path);
const lastSequence = async () => (await storedBy(sandbox, "a")).lastSequence;

test("three 20 MB returns in a 40 MB log keep their outcomes, and the next job runs", async () => {
  const command = `${printing(20 * MB)}; exit 3`;
  const jid = await sandbox.publish("*", "-t", "30", "cmd.run", command);
  await sandbox.closed(jid);
  const runs = await sandbox.runJson("jobs.outcomes", jid);
  const returns = await sandbox.runJson("jobs.lookup_jid", jid);
  for (const minion of minions) {
    expect(runs[minion]).toMatchObject({ outcome: "failed", retcode: 3 });
    expect(returns[minion]).toMatch(
      /return of 20000\d{3} bytes is not stored: .*event_log_max_bytes.*7 days/,
    );
    const path = /in (\S+\.txt),/.exec(returns[minion])[1];
    expect(readFileSync(path).equals(Buffer.alloc(20 * MB, "x"))).toBe(true);
  }
  expect(await sandbox.returns("*", "-t", "30", "cmd.run", "echo next")).toEqual({
    a: "next",
    b: "next",
    c: "next",
  });
});

test("returns that fit the job's budget are stored, and the others succeed without their values", async () => {
  const jid = await sandbox.publish("*", "-t", "30", "cmd.run", printing(4 * MB));
  expect(await sandbox.closed(jid)).toEqual({ a: "succeeded", b: "succeeded", c: "succeeded" });
  const returns = Object.values(await sandbox.runJson("jobs.lookup_jid", jid));
  expect(returns.map((value) => value.length === 4 * MB).sort()).toEqual([false, true, true]);
});

test("a large return waits for a master, and a restarted broker is not sent it again", async () => {
  const before = await lastSequence();
  const ending = gate(sandbox, "large");
  const jid = await sandbox.publish("a", "-t", "30", "cmd.run", `${ending.command}; ${printing(2 * MB)}`);
  await until(async () => (await sandbox.outcomes(jid)).a === "running");
  await sandbox.stop("master");
  ending.open();
  await until(() => readdirSync(spool("unsent")).includes(`${jid}.return`));
  await sandbox.stop("broker");
  await sandbox.start("broker");
  expect((await storedBy(sandbox, "a", before)).partBytes).toBe(0);
  await sandbox.start("master");
  const sentFile = () => readdirSync(spool("sent")).find((file) => file.startsWith(jid));
  // The new master asks what became of the job, and a question that crosses the return has it sent twice.
  await until(async () => (await sandbox.outcomes(jid)).a === "succeeded");
  await until(async () => (await sandbox.returns("a", "test.ping")).a === true);
  const first = await until(() => !readdirSync(spool("unsent")).includes(`${jid}.return`) && sentFile());
  const stored = async () => {
    const { returns, partBytes } = await storedBy(sandbox, "a", before);
    return { copies: returns.filter((event) => event.jid === jid).length, partBytes };
  };
  const delivered = await stored();
  expect(delivered.partBytes / delivered.copies).toBe(2 * MB + 5);
  await sandbox.stop("broker");
  await sandbox.start("broker");
  await until(() => (sentFile() ?? first) !== first);
  expect(await stored()).toEqual(delivered);
});

/** Runs a job whose return is damaged in the spool, and gives its run once the minion has accounted for it. */
async function runWithTornReturn(name: string, editJournal: (text: string, jid: string) => string) {
  await until(async () => (await sandbox.returns("a", "test.ping")).a === true);
  const before = await lastSequence();
  const [begun, ending] = [marks(sandbox, name), gate(sandbox, name)];
  const command = `${begun.command}; ${ending.command}; ${printing(9000)}; exit 3`;
  const jid = await sandbox.publish("a", "-t", "60", "cmd.run", command);
  // The log says `running` before the minion has the broker's acknowledgement, without which it won't begin.
  await until(() => begun.ran().length > 0);
  await until(async () => (await sandbox.outcomes(jid)).a === "running");
  await sandbox.stop("broker");
  ending.open();
  const journal = spool("../journal");
  await until(() => readFileSync(journal, "latin1").includes(`end ${jid} `));
  await sandbox.kill("minion-a");
  const path = spool("unsent", `${jid}.return`);
  writeFileSync(path, readFileSync(path).fill(0, 4096, 8192));
  writeFileSync(journal, editJournal(readFileSync(journal, "latin1"), jid), "latin1");
  await sandbox.start("broker");
  await sandbox.start("minion-a");
  const run = await until(async () => {
    const { a } = await sandbox.runJson("jobs.outcomes", jid);
    return (a.outcome === "failed" || /minion restarted/.test(a.reason)) && a;
  });
  expect(sandbox.read("log/minion-a.log")).toContain(`${jid}.return is damaged`);
  return { run, returns: (await storedBy(sandbox, "a", before)).returns };
}

test("a spool file that a power loss tore is not sent, and the job is reported as interrupted", async () => {
  const { run, returns } = await runWithTornReturn("torn", (text, jid) =>
    text.replace(`end ${jid} failed:3 .`, ""),
  );
  expect(run.outcome).toBe("lost");
  expect(returns).toEqual([]);
});

test("a spool file that is damaged after its sync is not sent, and the journal gives the retcode", async () => {
  const { run, returns } = await runWithTornReturn("damaged", (text) => text);
  expect(run).toMatchObject({ outcome: "failed", retcode: 3 });
  expect(returns[0].value).toMatch(/kept only the retcode/);
});

test("a scheduled job's large return needs room too", async () => {
  const large = { function: "cmd.run", args: [printing(11 * MB)], hours: 1, run_on_start: true };
  const before = await lastSequence();
  sandbox.write("minions/b/minion.d/schedule.conf", JSON.stringify({ schedule: { large } }));
  await sandbox.stop("minion-b");
  await sandbox.start("minion-b");
  const event = await until(async () => (await storedBy(sandbox, "b", before)).returns[0]);
  expect(event).toMatchObject({ type: "scheduled", name: "large", success: true, retcode: 0 });
  expect(event.value).toMatch(/is not stored: one job's returns may take 10000000 bytes/);
});
