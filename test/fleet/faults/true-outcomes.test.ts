import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { loadMasterConfig, masterPaths } from "../../../libs/config/index.ts";
import { until } from "../../support/commands.ts";
import { TestLink } from "../../support/link.ts";
import { gate, marks } from "../../support/marks.ts";
import { allSucceeded, FaultFleet, lacksPostgres } from "./fleet.ts";

describe.skipIf(lacksPostgres)("an outcome (needs PostgreSQL's server)", () => {
  const minions = ["a", "b"];
  const fleet = new FaultFleet(minions);
  let link: TestLink;
  beforeAll(async () => {
    // The first is long enough for a reconnect on a loaded machine.
    fleet.sandbox.write("master.d/graces.conf", "lost_grace: 60\nreconnect_grace: 10\n");
    link = await TestLink.before(fleet.sandbox, "a");
  });
  afterAll(() => link?.close());

  const jidIn = ({ stdout, stderr }) => /\d{20}/.exec(stdout + stderr)[0];
  async function inSql(jid: string): Promise<string[]> {
    await fleet.sandbox.closed(jid);
    const rows = await fleet.sandbox.sql("select outcome from brine.outcomes where jid = $1", [jid]);
    return rows.map(({ outcome }) => outcome);
  }

  it("is not lost by a short break in a state run, in the CLI or in SQL", async () => {
    const { sandbox } = fleet;
    const [{ command, ran }, ending] = [marks(sandbox, "break"), gate(sandbox, "break")];
    const name = `name=${command}; ${ending.command}`;
    const cli = sandbox.spawn("brine", ["a", "state.single", "cmd.run", name, "-t", "300", "--show-jid"]);
    await until(() => ran().length > 0);
    link.refuse();
    await fleet.untilConnected(["b"]);
    ending.open();
    link.restore();
    const result = await cli.done;
    expect(result).toMatchObject({ code: 0, stdout: expect.not.stringContaining("Lost") });
    expect(await inSql(jidIn(result))).toEqual(["succeeded"]);
  });

  it("stays no_response when a quick function's return comes after the verdict", async () => {
    const { sandbox } = fleet;
    // The first return uses up what the link lets through.
    link.uplinkBitsPerSecond = 1;
    await sandbox.brine("a", "test.ping", "-t", "2");
    const result = await sandbox.brine("a", "test.ping", "-t", "2", "--show-jid");
    link.uplinkBitsPerSecond = Number.POSITIVE_INFINITY;
    expect(result.stdout).toContain("[No response]");
    const later = await fleet.ledger.publish(["a"]);
    expect(await inSql(later.jid)).toEqual(["succeeded"]);
    expect(await inSql(jidIn(result))).toEqual(["no_response"]);
  });

  it.each(["master", "broker"])("is not spoilt by a %s that stalls past the start deadline", async (part) => {
    const { sandbox, ledger } = fleet;
    sandbox.signal("minion-b", "SIGSTOP");
    const job = await ledger.publish(["b"], { timeoutSeconds: 4 });
    sandbox.signal(part, "SIGSTOP");
    // While that part is frozen, only the clock can tell that the deadline has passed.
    const closesAt = Date.now() + 5000;
    await until(() => Date.now() > closesAt);
    sandbox.signal("minion-b", "SIGCONT");
    sandbox.signal(part, "SIGCONT");
    expect(await ledger.follow(job)).toEqual(allSucceeded(["b"]));
    expect(ledger.timesRun(job, "b")).toBe(1);
  });

  it("is lost, and not called never run, when a restarted broker may have lost the start", async () => {
    const { sandbox, ledger } = fleet;
    sandbox.signal("minion-b", "SIGSTOP");
    const job = await ledger.publish(["b"], { timeoutSeconds: 4 });
    await sandbox.kill("broker");
    await sandbox.start("broker");
    const { runs } = await sandbox.client.follow(job.location, { patienceMs: 300_000 });
    sandbox.signal("minion-b", "SIGCONT");
    expect(runs.get("b")).toMatchObject({
      outcome: "lost",
      reason: expect.stringContaining("the broker restarted"),
    });
    expect(await inSql(job.jid)).toEqual(["lost"]);
    await fleet.untilConnected();
  });

  it("comes from the minion's journal, with no second run, after the broker and the master are restored", async () => {
    const { sandbox, ledger } = fleet;
    sandbox.write("master.d/graces.conf", "reconnect_grace: 120\n");
    const ending = gate(sandbox, "restore");
    const job = await ledger.publish(minions, { batch: { sizes: "1" } }, `${ending.command}; exit 3`);
    await until(() => ledger.timesRun(job, "a") > 0);
    await sandbox.stop("broker");
    const putBack = fleet.copyBrokerStore();
    await sandbox.start("broker");
    ending.open();
    await sandbox.closed(job.jid);
    for (const minion of minions) await fleet.untilSpooled(job, minion, "sent");
    for (const name of ["master", "broker", "minion-a", "minion-b"]) await sandbox.stop(name);
    putBack();
    rmSync(join(masterPaths(loadMasterConfig(sandbox.dir)).masterState, "ledger"), { recursive: true });
    // As after some minutes, the spools no longer keep the returns.
    for (const sent of minions.map((minion) => ledger.spoolOf(minion, "sent")))
      for (const file of readdirSync(sent)) rmSync(join(sent, file));
    for (const name of ["broker", "minion-a", "minion-b", "master"]) await sandbox.start(name);
    const results = [];
    await ledger.follow(
      job,
      (updates) => void results.push(...updates.flatMap(({ result }) => result ?? [])),
    );
    expect(results).toMatchObject(
      minions.map(() => ({ retcode: 3, value: expect.stringContaining("has kept only the retcode") })),
    );
    expect(minions.map((minion) => ledger.timesRun(job, minion))).toEqual([1, 1]);
  });
});
