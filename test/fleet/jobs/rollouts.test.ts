import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { until } from "../../support/commands.ts";
import { gate, marks } from "../../support/marks.ts";
import { TestSandbox } from "../../support/sandbox.ts";

const FLEET = ["n1", "n2", "n3", "n4", "n5"];
const all = (outcome) => Object.fromEntries(FLEET.map((id) => [id, outcome]));
let sandbox: TestSandbox;

beforeAll(async () => {
  sandbox = await TestSandbox.up({ fleet: FLEET, master: { batch_lost_grace: 1 } });
});
afterAll(() => sandbox?.destroy());

describe("a batch", () => {
  it("holds at its size while the job outlasts -t, and outlives the CLI and kill -9 of the master", async () => {
    const [{ command, ran }, ending] = [marks(sandbox, "outlive"), gate(sandbox, "outlive")];
    const held = `${command}; ${ending.command}`;
    const cli = sandbox.spawn("brine", ["*", "cmd.run", held, "-b", "2", "-t", "4"]);
    await until(() => ran().length === 2);
    const [jid] = Object.keys(await sandbox.runJson("jobs.active"));
    cli.child.kill("SIGKILL");
    await sandbox.kill("master");
    await sandbox.start("master");
    // Once a later job with the same -t has run out of time, so has the batch's first start window.
    sandbox.signal("minion-n5", "SIGSTOP");
    const later = await sandbox.closed(await sandbox.publish("n5", "test.ping", "-t", "4"));
    sandbox.signal("minion-n5", "SIGCONT");
    expect(later).toEqual({ n5: "no_response" });
    expect(await sandbox.outcomes(jid)).toEqual({ ...all("pending"), n1: "running", n2: "running" });
    await sandbox.kill("master");
    ending.open();
    await sandbox.start("master");
    expect(await sandbox.closed(jid)).toEqual(all("succeeded"));
    expect(ran()).toEqual(FLEET);
  });

  it("skips the rest once the error budget is spent", async () => {
    for (const [budget, tried] of [
      [["--failhard"], 1],
      [["--max-errors", "2"], 2],
    ]) {
      const { command, ran } = marks(sandbox, `budget${tried}`);
      const result = await sandbox.brine("*", "cmd.run", `${command}; exit 7`, "-b", "1", ...budget);
      expect(result).toMatchObject({
        code: 7,
        stdout: expect.stringMatching(/\[Skipped\]\s+never sent: the error budget was spent/),
      });
      expect(ran()).toEqual(FLEET.slice(0, tried));
    }
  });

  it("skips the rest when cancelled, and kills only on request", async () => {
    const [{ command, ran }, ending] = [marks(sandbox, "cancel"), gate(sandbox, "cancel")];
    const jid = await sandbox.publish("*", "cmd.run", `${command}; ${ending.command}`, "-b", "1");
    await until(() => ran().length === 1);
    await sandbox.run("jobs.cancel", jid);
    expect(await sandbox.outcomes(jid)).toEqual({ ...all("skipped"), n1: "running" });
    await sandbox.run("jobs.cancel", jid, "kill=True");
    expect(await sandbox.closed(jid)).toEqual({ ...all("skipped"), n1: "killed" });
    expect(ran()).toEqual(["n1"]);
  });

  it("ends although one minion is offline and another dies mid-way", async () => {
    const [{ command, ran }, ending] = [marks(sandbox, "dying"), gate(sandbox, "dying")];
    await sandbox.stop("minion-n3");
    const jid = await sandbox.publish("*", "cmd.run", `${command}; ${ending.command}`, "-b", "1,50%");
    await until(() => ran().length === 1);
    await sandbox.kill("minion-n1");
    ending.open();
    expect(await sandbox.closed(jid)).toEqual({ ...all("succeeded"), n1: "lost", n3: "not_connected" });
    expect(ran()).toEqual(["n1", "n2", "n4", "n5"]);
    await Promise.all(["n1", "n3"].map((id) => sandbox.start(`minion-${id}`)));
  });
});

it("runs a queued job once on a minion that returns in time, and never on one that returns late", async () => {
  const [inTime, late] = [marks(sandbox, "in-time"), marks(sandbox, "late")];
  await sandbox.stop("minion-n4");
  const patient = await sandbox.publish("n4", "cmd.run", inTime.command, "--queue-for", "600");
  const result = await sandbox.brine("n4", "cmd.run", late.command, "--queue-for", "1");
  expect(result).toMatchObject({ code: 1, stdout: expect.stringContaining("[Expired]") });
  expect(await sandbox.outcomes(patient)).toEqual({ n4: "queued" });
  await sandbox.start("minion-n4");
  expect(await sandbox.closed(patient)).toEqual({ n4: "succeeded" });
  await sandbox.stop("minion-n4");
  await sandbox.start("minion-n4");
  await sandbox.brine("n4", "cmd.run", "true");
  expect([inTime.ran(), late.ran()]).toEqual([["n4"], []]);
});
