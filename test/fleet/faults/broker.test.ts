import { describe, expect, it } from "vitest";
import { until } from "../../support/commands.ts";
import { allSucceeded, FaultFleet, lacksPostgres, timed } from "./fleet.ts";
import { revokeBoth } from "./revocations.ts";

describe.skipIf(lacksPostgres)("one broker (needs PostgreSQL's server)", () => {
  const minions = ["a", "b"];
  const fleet = new FaultFleet(minions);

  it("gets a return that waited out its absence and a restart of the minion", async () => {
    const { sandbox, ledger } = fleet;
    const { job, finish } = await fleet.holdJob(["a"]);
    await sandbox.kill("broker");
    finish();
    await fleet.untilSpooled(job, "a", "unsent");
    await sandbox.kill("minion-a");
    await sandbox.start("minion-a");
    await sandbox.start("broker");
    await until(async () => (await sandbox.outcomes(job.jid)).a === "succeeded");
    expect(ledger.timesRun(job, "a")).toBe(1);
    await fleet.expectCleanAudit();
  });

  it.each(["stop", "kill"])("makes no running job lost by a %s and a start", async (ending) => {
    const { sandbox, ledger } = fleet;
    await fleet.untilConnected();
    const { job, finish } = await fleet.holdJob(minions);
    await until(() => ledger.timesRun(job, "b") > 0);
    await sandbox[ending]("broker");
    await timed(`From starting the broker after a ${ending} to a finished job`, async () => {
      await sandbox.start("broker");
      await fleet.expectJobsToRun();
    });
    finish();
    const seen = new Set<string>();
    await ledger.follow(job, (updates) => {
      for (const { run } of updates) seen.add(run.outcome);
    });
    expect(seen).toEqual(new Set(["pending", "running", "succeeded"]));
  });

  it("gets the returns again after losing the log's tail, and master and jobcache carry on", async () => {
    const { sandbox, ledger } = fleet;
    const { job, finish } = await fleet.holdJob(minions);
    await until(() => ledger.timesRun(job, "b") > 0);
    await sandbox.stop("broker");
    const restore = fleet.copyBrokerStore();
    await sandbox.start("broker");
    // The jobcache's cursor moves into the tail, but it must get the held job's returns from the minions.
    const inTail = await ledger.publish(minions);
    expect(await sandbox.closed(inTail.jid)).toEqual(allSucceeded(minions));
    sandbox.signal("jobcache", "SIGSTOP");
    finish();
    for (const minion of minions) await fleet.untilSpooled(job, minion, "sent");
    await sandbox.kill("jobcache");
    await sandbox.stop("broker");
    restore();
    // To the jobcache, this is a broker that comes back with its clock set back.
    await sandbox.sql("update brine_private.cursor set logged_at = logged_at + interval '1 hour'");
    await sandbox.start("broker");
    await sandbox.start("jobcache");
    expect(await ledger.follow(job)).toEqual(allSucceeded(minions));
    await fleet.expectJobsToRun();
    await fleet.expectCleanAudit();
  });

  it("keeps revocations through a restart with the master down", async () => {
    const { sandbox } = fleet;
    const admits = await revokeBoth(fleet, "b", "ann");
    await sandbox.kill("master");
    await sandbox.kill("broker");
    await sandbox.start("broker");
    expect(await admits(0)).toEqual([false, false]);
    // This writes the broker's configuration anew, with the accounts that it preloads.
    await sandbox.stop("broker");
    await sandbox.dev("up");
    expect(await admits(0)).toEqual([false, false]);
  });
});
