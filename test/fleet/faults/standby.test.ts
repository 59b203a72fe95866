import { describe, expect, it } from "vitest";
import { until } from "../../support/commands.ts";
import { allSucceeded, FaultFleet, lacksPostgres, timed } from "./fleet.ts";

describe.skipIf(lacksPostgres)("a standby (needs PostgreSQL's server)", () => {
  const minions = ["a", "b", "c"];
  const fleet = new FaultFleet(minions, ["--standby"]);
  const lastWordOf = (name: string): string | undefined =>
    fleet.sandbox
      .read(`log/${name}.log`)
      .match(/standing by|Leading \d+ minions/g)
      ?.at(-1);

  async function expectRolloutToOutlast(fault: string, strike: () => unknown): Promise<void> {
    const { job, finish } = await fleet.holdJob(minions, { batch: { sizes: "1" } });
    await strike();
    finish();
    await timed(`From ${fault} to the rollout's next release`, () =>
      until(() => fleet.ledger.timesRun(job, "b") > 0),
    );
    expect(await fleet.ledger.follow(job)).toEqual(allSucceeded(minions));
  }

  it("finishes the rollout of a master that was killed", async () => {
    await until(() => lastWordOf("master-2") === "standing by");
    await expectRolloutToOutlast("killing the master", () => fleet.sandbox.kill("master"));
    await fleet.sandbox.start("master");
    await until(() => lastWordOf("master") === "standing by");
    await fleet.expectJobsToRun();
  });

  it("finishes the rollout of a frozen master, which is fenced when it thaws", async () => {
    const { sandbox } = fleet;
    await expectRolloutToOutlast("freezing the master", () => sandbox.signal("master-2", "SIGSTOP"));
    // The frozen one is sent this request too, and finds it when it thaws.
    await fleet.expectJobsToRun();
    sandbox.signal("master-2", "SIGCONT");
    await until(() => lastWordOf("master-2") === "standing by");
    expect(lastWordOf("master")).toMatch(/^Leading/);
    await fleet.expectJobsToRun();
    await fleet.expectCleanAudit();
  });

  it("projects the log after the jobcache is killed", async () => {
    const { sandbox, ledger } = fleet;
    await sandbox.kill("jobcache");
    await timed("From killing the jobcache to a new job in Postgres", async () => {
      const { jid } = await ledger.publish(minions);
      await until(async () => (await sandbox.sql("select from brine.jobs where jid = $1", [jid])).length > 0);
    });
    await fleet.expectCleanAudit();
  });
});
