import { describe, expect, it } from "vitest";
import { ask, readMessage, readStreamInfo } from "../../../libs/bus/index.ts";
import { publishJob, subjects, takeTicket } from "../../../libs/protocol/index.ts";
import { overhear } from "../../support/bus.ts";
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

  // Last, since the audit of the others would not know its job.
  it("publishes a job once, and says so, while the log's followers are too slow to confirm it", async () => {
    const { sandbox } = fleet;
    const leader = await logLeader();
    const profile = JSON.parse(sandbox.read("bus.json"));
    async function restartMasterOn(brokers: string[]): Promise<void> {
      sandbox.write("bus.json", JSON.stringify({ ...profile, brokers }));
      await sandbox.stop("master");
      await sandbox.start("master");
    }
    await restartMasterOn([profile.brokers[BROKERS.indexOf(leader)]]);
    const connection = await fleet.connect("operator.creds", 0, sandbox.client.user);
    const asker = { connection, name: sandbox.client.user };
    await fleet.untilConnected(["a", "b"]);
    const ticket = await until(() => ask(asker, takeTicket, {}, 10_000));
    const calls = [{ fun: "test.ping", args: [], kwargs: new Map() }];
    const request = { ticket, calls, target: { type: "list", expr: ["a"] }, timeoutSeconds: 60 };
    const followers = BROKERS.filter((name) => name !== leader);
    const writes = await overhear(connection, subjects.job);
    for (const name of followers) sandbox.signal(name, "SIGSTOP");
    const logged = sandbox.read("log/master.log").length;
    // As any client does, it asks again while the fate of the job is open. A refusal is the last word.
    const publishing = until(() =>
      ask(asker, publishJob, request, 20_000).catch((error) => error.code !== "unavailable" && error),
    );
    try {
      const isRepeated = () => writes.filter(({ data }) => Buffer.from(data).includes(ticket.jid)).length > 1;
      await until(isRepeated, "the master to repeat its write");
      await connection.flush();
    } finally {
      for (const name of followers) sandbox.signal(name, "SIGCONT");
    }
    const reply = await publishing;
    await connection.close();
    const log = sandbox.read("log/master.log").slice(logged);
    await restartMasterOn(profile.brokers);
    expect(reply).toMatchObject({ sequence: expect.any(Number) });
    expect(log).not.toContain("another master has taken the lead");
    expect(await sandbox.closed(ticket.jid)).toEqual({ a: "succeeded" });
  });
});
