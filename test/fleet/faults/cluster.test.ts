import { describe, expect, it } from "vitest";
import { readMessage, readStreamInfo } from "../../../libs/bus/index.ts";
import { until } from "../../support/commands.ts";
import { FaultFleet, lacksPostgres, timed } from "./fleet.ts";
import { revokeBoth } from "./revocations.ts";

const BROKERS = ["broker", "broker-2", "broker-3"];

describe.skipIf(lacksPostgres)("three brokers (needs PostgreSQL's server)", () => {
  const minions = ["a", "b", "c"];
  const fleet = new FaultFleet(minions, ["--cluster"]);

  /** Waits until all three hold the whole log, and names their leader. */
  async function logLeader(): Promise<string> {
    const connection = await fleet.connect("operator.creds", 0, fleet.sandbox.client.user);
    try {
      return await until(async () => {
        const { cluster } = await readStreamInfo(connection, 1000);
        return cluster.replicas.filter(({ current }) => current).length === 2 && cluster.leader;
      });
    } finally {
      await connection.close();
    }
  }

  async function expectNothingLostWithout(victim: string, description: string): Promise<void> {
    const { sandbox, ledger } = fleet;
    const { job, finish } = await fleet.holdJob(minions);
    await sandbox.kill(victim);
    finish();
    await timed(`From killing ${description} to a finished job`, () =>
      until(() => fleet.expectJobsToRun().then(() => true)),
    );
    await fleet.expectCleanAudit();
    expect(minions.map((minion) => ledger.timesRun(job, minion))).toEqual([1, 1, 1]);
  }

  it("loses nothing with the log's leader, and jobs go on", async () => {
    const leader = await logLeader();
    await expectNothingLostWithout(leader, "the log's leader");
    await fleet.sandbox.start(leader);
  });

  it("keeps its keys when all restart after the log was due to be trimmed", async () => {
    const { sandbox, ledger } = fleet;
    sandbox.write("master", "event_log_seconds: 1\n");
    const job = await ledger.publish(minions);
    await ledger.follow(job);
    const connection = await fleet.connect("operator.creds", 0, sandbox.client.user);
    await until(
      async () =>
        sandbox.read("log/master.log").includes("The log is not being trimmed") ||
        !(await readMessage(connection, { seq: job.location.sequence })),
    ).finally(() => connection.close());
    sandbox.write("master", "");
    await sandbox.kill("master");
    await Promise.all(BROKERS.map((name) => sandbox.kill(name)));
    await Promise.all(BROKERS.map((name) => sandbox.start(name)));
    await sandbox.start("master");
    await fleet.expectJobsToRun();
  });

  it("loses nothing with a follower, which learns of the revocations that it missed", async () => {
    const { sandbox } = fleet;
    const leader = await logLeader();
    const away = BROKERS.find((name) => name !== leader);
    await expectNothingLostWithout(away, "a follower");
    const admits = await revokeBoth(fleet, "c", "ann", BROKERS.indexOf(leader));
    // So that only the other brokers can tell it.
    await sandbox.kill("master");
    await timed("From starting a broker to its knowing the revocations", async () => {
      await sandbox.start(away);
      await until(
        async () => !(await admits(BROKERS.indexOf(away))).includes(true),
        "the revocations",
        30_000,
      );
    });
  });
});
