import { cpSync, readdirSync, rmSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { append, connectTo, readBusProfile, readCredential } from "../../../libs/bus/index.ts";
import { loadMinionConfig, minionPaths } from "../../../libs/config/index.ts";
import { encode, inboxOf, subjectOf } from "../../../libs/protocol/index.ts";
import { until } from "../../support/commands.ts";
import { allSucceeded, FaultFleet, lacksPostgres } from "./fleet.ts";

describe.skipIf(lacksPostgres)("a broker that loses the end of the log (needs PostgreSQL's server)", () => {
  const minions = ["m1", "m2", "m3"];
  const fleet = new FaultFleet(minions, ["--standby"]);
  const masters = ["master", "master-2"];
  const mastersSaid = () => masters.map((name) => fleet.sandbox.read(`log/${name}.log`)).join("");
  const keys = async () => JSON.parse((await fleet.sandbox.key("-L", "--out=json")).stdout);
  const key = async (...argv: string[]) =>
    expect(await fleet.sandbox.key("-y", ...argv)).toMatchObject({ code: 0 });

  /** The function that it gives takes the stopped broker back to this moment. */
  async function markTail(): Promise<() => void> {
    await fleet.sandbox.stop("broker");
    const putBack = fleet.copyBrokerStore();
    await fleet.sandbox.start("broker");
    return putBack;
  }

  /** As a minion does that sends its return again while no master runs, and then goes down. */
  async function returnAs(minion: string, jid: string): Promise<void> {
    const { sandbox } = fleet;
    const connection = await connectTo(readBusProfile(sandbox.path("bus.json")).brokers[0], {
      credential: readCredential(
        minionPaths(loadMinionConfig(sandbox.path("minions", minion))).credential,
        "",
      ),
      name: "probe",
      inboxPrefix: inboxOf("minion", minion),
    });
    const returned = encode({ type: "returned", jid, retcode: 0, success: true, value: "" });
    await until(() => append(connection, subjectOf("return", minion), returned, { timeoutMs: 1000 }));
    await connection.close();
  }

  async function expectEverywhere(job, roster: string[]): Promise<void> {
    const { sandbox, ledger } = fleet;
    const followed = await sandbox.run("--out=json", "jobs.follow", job.jid);
    expect(followed).toMatchObject({ code: 0 });
    expect(await ledger.follow(job)).toEqual(allSucceeded(roster));
    expect(await sandbox.closed(job.jid)).toEqual(allSucceeded(roster));
    expect(roster.map((minion) => ledger.timesRun(job, minion))).toEqual(roster.map(() => 1));
  }

  it("runs a rollout once, and counts a return that came back ahead of its release", async () => {
    const { sandbox, ledger } = fleet;
    const { job, finish } = await fleet.holdJob(minions, { batch: { sizes: "1" } });
    const putBack = await markTail();
    expect(sandbox.read("run/broker.conf")).not.toContain("sync_interval");
    finish();
    expect(await sandbox.closed(job.jid)).toEqual(allSucceeded(minions));
    for (const minion of minions) await fleet.untilSpooled(job, minion, "sent");
    for (const name of ["minion-m3", ...masters, "broker"]) await sandbox.kill(name);
    putBack();
    await sandbox.start("broker");
    await returnAs("m3", job.jid);
    for (const name of masters) await sandbox.start(name);
    await until(() => mastersSaid().includes(`job ${job.jid}`));
    await expectEverywhere(job, minions);
    const rows = await sandbox.sql("select outcome from brine.outcomes where jid = $1", [job.jid]);
    expect(rows).toEqual(minions.map(() => ({ outcome: "succeeded" })));
    expect(ledger.marksOf("m2")).toEqual([job.mark]);
  });

  it("keeps a queued job with its time, a large job, an accepted key and a deleted key, through a crash of the masters", async () => {
    const { sandbox, ledger } = fleet;
    await key("-r", "m2", "--include-accepted");
    await sandbox.stop("jobcache");
    await sandbox.stop("jobcache-2");
    const putBack = await markTail();
    await key("-a", "m2", "--include-rejected");
    await sandbox.stop("minion-m1");
    await key("-d", "m1");
    const queued = await ledger.publish(["m3"], { queueSeconds: 600 });
    const large = await ledger.publish(["m3"], {
      queueSeconds: 600,
      calls: [{ fun: "test.echo", args: ["x".repeat(700_000)], kwargs: {} }],
    });
    const publishedBy = new Date();
    for (const name of [...masters, "broker"]) await sandbox.kill(name);
    putBack();
    for (const name of ["broker", ...masters, "jobcache"]) await sandbox.start(name);

    expect(await keys()).toMatchObject({ minions: ["m2", "m3"], minions_rejected: [] });
    await sandbox.start("minion-m3");
    for (const job of [queued, large]) await expectEverywhere(job, ["m3"]);
    const [row] = await sandbox.sql("select published_at from brine.jobs where jid = $1", [queued.jid]);
    expect(row.published_at.getTime()).toBeLessThanOrEqual(publishedBy.getTime());
    expect(readdirSync(sandbox.path("var/lib/brine/master")).sort()).toEqual(["ledger", "ledger-2"]);
  });

  it("lets a master that comes late write back what only it holds, but not over a newer key record", async () => {
    const { sandbox, ledger } = fleet;
    const ledgers = sandbox.path("var/lib/brine/master");
    await fleet.untilConnected(["m2", "m3"]);
    for (const name of ["minion-m2", "minion-m3", ...masters]) await sandbox.stop(name);
    await sandbox.start("master");
    const putBack = await markTail();
    const queued = await ledger.publish(["m3"], { queueSeconds: 600 });
    await key("-r", "m2", "--include-accepted");
    for (const name of ["master", "broker"]) await sandbox.kill(name);
    putBack();
    // The first master to start takes the first folder, and must find nothing there.
    rmSync(`${ledgers}/ledger-2`, { recursive: true });
    cpSync(`${ledgers}/ledger`, `${ledgers}/ledger-2`, { recursive: true });
    rmSync(`${ledgers}/ledger`, { recursive: true });
    for (const name of ["broker", "master"]) await sandbox.start(name);
    await key("-d", "m2");
    await sandbox.start("master-2");

    await until(() => mastersSaid().includes(`job ${queued.jid}`));
    expect(mastersSaid()).toContain("another master has gone on without them: key m2.");
    await sandbox.start("minion-m3");
    await expectEverywhere(queued, ["m3"]);
    expect(await keys()).toMatchObject({ minions: ["m3"], minions_rejected: [] });
  });

  it("writes nothing back into a log that was made anew", async () => {
    const { sandbox } = fleet;
    for (const name of ["minion-m3", "broker"]) await sandbox.stop(name);
    rmSync(sandbox.path("var/lib/brine/broker/jetstream"), { recursive: true });
    await sandbox.start("broker");
    await until(() => mastersSaid().includes("The log was made anew"));
    expect((await keys()).minions).toEqual([]);
  });
});
