import { spawn } from "node:child_process";
import { once } from "node:events";
import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { binOf, until } from "../../support/commands.ts";
import { FaultFleet, lacksPostgres } from "../faults/fleet.ts";
import { audit } from "./audit.ts";
import { watchFinality } from "./finality.ts";
import { buildMutantMinion } from "./mutant-minion.ts";

describe.skipIf(lacksPostgres)("the chaos test's audit (needs PostgreSQL's server)", () => {
  const minions = ["mutant", "sound"];
  const fleet = new FaultFleet(minions);

  /** Gives the way to kill it. */
  function startMinion(program: string, id: string): () => Promise<unknown> {
    const child = spawn(process.execPath, [program, "-c", fleet.sandbox.path("minions", id)], {
      stdio: "ignore",
    });
    const ended = once(child, "exit");
    const kill = (): Promise<unknown> => {
      child.kill("SIGKILL");
      return ended;
    };
    onTestFinished(kill);
    return kill;
  }

  it("fails a minion without a journal, and passes one with it, when a finished job is sent again", async () => {
    const { sandbox, ledger } = fleet;
    const programs = { mutant: await buildMutantMinion(sandbox.dir), sound: binOf("brine-minion") };
    const startBoth = () => {
      const kills = minions.map((id) => startMinion(programs[id], id));
      return () => Promise.all(kills.map((kill) => kill()));
    };
    const whileServersAreDown = async (work: () => void): Promise<void> => {
      for (const name of ["master", "broker"]) await sandbox.stop(name);
      work();
      for (const name of ["broker", "master"]) await sandbox.start(name);
    };
    for (const id of minions) await sandbox.stop(`minion-${id}`);
    await fleet.untilConnected([]);
    const job = await ledger.publish(minions, { queueSeconds: 600 });
    let restoreLog: () => void;
    await whileServersAreDown(() => {
      restoreLog = fleet.copyBrokerStore();
    });
    const killBoth = startBoth();
    await sandbox.closed(job.jid);

    // The log forgets the run, and the spools have dropped its returns, as they do after five minutes.
    for (const id of minions) {
      const file = await fleet.untilSpooled(job, id, "sent");
      renameSync(join(ledger.spoolOf(id, "sent"), file), sandbox.path(`dropped-${id}`));
    }
    await killBoth();
    await whileServersAreDown(() => {
      restoreLog();
      // Or the master would write back that it has sent the job.
      rmSync(sandbox.path("var/lib/brine/master"), { recursive: true });
    });
    startBoth();
    await until(() => ledger.timesRun(job, "mutant") > 1);
    // A later dispatch comes behind the repeated one, so by its close both minions have dealt with that.
    await fleet.untilConnected();
    await sandbox.closed((await ledger.publish(minions)).jid);

    expect((await audit(ledger)).violations).toEqual([
      expect.stringMatching(`^${job.jid} on mutant: ran \\d+ times$`),
    ]);
  });

  it("finds a closed outcome that changes, even for a while", async () => {
    const { sandbox, ledger } = fleet;
    const changedOutcomes = await watchFinality(sandbox);
    const { jid } = await ledger.publish(["sound"]);
    const { sound } = await sandbox.closed(jid);
    expect(await changedOutcomes()).toEqual([]);
    for (const outcome of ["lost", sound])
      await sandbox.sql("update brine_private.runs set outcome = $1 where jid = $2", [outcome, jid]);
    expect(await changedOutcomes()).toEqual([`${jid} on sound: was lost, and is ${sound}`]);
  });
});
