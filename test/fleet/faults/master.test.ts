import { describe, expect, it } from "vitest";
import { connectAsMaster } from "../../../bench/copied-jobs.ts";
import { append, readStreamInfo } from "../../../libs/bus/index.ts";
import { encode, locateJob, publishJob, subjects, takeTicket } from "../../../libs/protocol/index.ts";
import { until } from "../../support/commands.ts";
import { allSucceeded, FaultFleet, lacksPostgres } from "./fleet.ts";

describe.skipIf(lacksPostgres)("a master that restarts (needs PostgreSQL's server)", () => {
  const minions = ["a", "b"];
  const fleet = new FaultFleet(minions);

  it("gives a retried publish one jid and one run", async () => {
    const { sandbox, ledger } = fleet;
    const ticket = await sandbox.client.ask(takeTicket, {});
    const job = { mark: "retried", roster: ["a"], jid: ticket.jid };
    ledger.jobs.push(job);
    const calls = [
      { fun: "cmd.run", args: [`echo retried >> '${sandbox.path("marks/a")}'`], kwargs: new Map() },
    ];
    const publish = () =>
      sandbox.client.ask(publishJob, {
        ticket,
        target: { type: "glob", expr: "a" },
        calls,
        timeoutSeconds: 300,
      });
    const [first, second] = await Promise.all([publish(), publish()]);
    await sandbox.closed(ticket.jid);
    await sandbox.kill("master");
    await sandbox.start("master");
    expect([second, await publish()]).toEqual([first, first]);
    await fleet.expectJobsToRun();
    expect(ledger.timesRun(job, "a")).toBe(1);
  });

  it("finds a retried publish in the log, once the job is on a shelf", async () => {
    const { sandbox, ledger } = fleet;
    const [unused, ticket] = [
      await sandbox.client.ask(takeTicket, {}),
      await sandbox.client.ask(takeTicket, {}),
    ];
    for (const { jid } of [unused, ticket]) ledger.jobs.push({ mark: jid, roster: ["a"], jid });
    // The tickets must outlast a restart on a busy machine.
    const publish = (each) =>
      sandbox.client.ask(publishJob, {
        ticket: { ...each, expiresAt: each.expiresAt + 3_600_000 },
        target: { type: "glob", expr: "a" },
        calls: [
          { fun: "cmd.run", args: [`echo ${each.jid} >> '${sandbox.path("marks/a")}'`], kwargs: new Map() },
        ],
        timeoutSeconds: 300,
      });
    const first = await publish(ticket);
    await sandbox.closed(ticket.jid);
    await sandbox.stop("master");
    const connection = await connectAsMaster(sandbox.dir);
    const asOf = (await readStreamInfo(connection)).state.last_seq;
    const range = { firstJid: unused.jid, lastJid: ticket.jid, from: 1, to: asOf };
    const shelves = [{ ...range, changedAt: Date.now() + 3_600_000 }];
    const checkpoint = { type: "checkpoint", asOf, jobsFrom: asOf + 1, presence: [], shelves };
    await append(connection, subjects.checkpoint, encode(checkpoint)).finally(() => connection.close());
    await sandbox.start("master");
    expect(await sandbox.client.ask(locateJob, { jid: ticket.jid })).toEqual({});
    expect(await publish(ticket)).toEqual(first);
    // That checkpoint names nobody as connected.
    await fleet.untilConnected();
    expect((await publish(unused)).sequence).toBeGreaterThan(asOf);
    await fleet.expectJobsToRun();
    await fleet.expectCleanAudit();
  });

  it("is asked again by a client whose publish died with it", async () => {
    const { sandbox, ledger } = fleet;
    let restarted: Promise<unknown> | undefined;
    const job = await ledger.publish(["a"], {}, "true", () => {
      sandbox.signal("master", "SIGSTOP");
      // By the time that another process has come and gone, the broker has passed the request on.
      restarted = sandbox.status().then(() => sandbox.kill("master").then(() => sandbox.start("master")));
    });
    await restarted;
    expect(await ledger.follow(job)).toEqual(allSucceeded(["a"]));
  });

  it("is asked again by a job whose request for pillar died with it", async () => {
    const { sandbox } = fleet;
    const { job, finish } = await fleet.holdJob(["a"], { calls: [{ fun: "pillar.items" }] });
    sandbox.signal("master", "SIGSTOP");
    finish();
    await sandbox.status();
    await sandbox.kill("master");
    await sandbox.start("master");
    expect(await fleet.ledger.follow(job)).toEqual(allSucceeded(["a"]));
  });

  it("resends what is in time, and closes what is overdue with that reason", async () => {
    const { sandbox, ledger } = fleet;
    sandbox.signal("minion-a", "SIGSTOP");
    const inTime = await ledger.publish(["a"]);
    const overdue = await ledger.publish(["a"], { timeoutSeconds: 2 });
    const deadline = Date.now() + 2000;
    await sandbox.kill("master");
    // The dispatches die with this process.
    await sandbox.kill("minion-a");
    await sandbox.start("minion-a");
    // With no master, nothing records that the start deadline has passed: only the clock can tell.
    await until(() => Date.now() > deadline);
    await sandbox.start("master");
    expect(await ledger.follow(inTime)).toEqual(allSucceeded(["a"]));
    expect((await sandbox.client.follow(overdue.location)).runs.get("a")).toMatchObject({
      outcome: "no_response",
      reason: expect.stringContaining("the master was down when that time ran out"),
    });
    await fleet.expectCleanAudit();
  });

  it("finds the presence changes of its absence recorded", async () => {
    const { sandbox, ledger } = fleet;
    const stretches = () =>
      sandbox.sql(
        "select disconnected_at is null as open from brine.presence where minion = 'b' order by connected_at",
      );
    await sandbox.kill("master");
    await sandbox.kill("minion-b");
    await sandbox.start("minion-b");
    await until(async () => (await stretches()).length === 2);
    await sandbox.kill("minion-b");
    await until(async () => (await stretches()).every(({ open }) => !open));
    await sandbox.start("master");
    expect(await ledger.follow(await ledger.publish(minions))).toEqual({
      a: "succeeded",
      b: "not_connected",
    });
    expect(await stretches()).toEqual([{ open: false }, { open: false }]);
  });
});
