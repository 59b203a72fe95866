import { cpSync } from "node:fs";
import { afterEach, describe, expect, it } from "vitest";
import { loadMinionConfig, minionPaths } from "../../../libs/config/index.ts";
import { startCommand, until } from "../../support/commands.ts";
import { FaultFleet, lacksPostgres } from "./fleet.ts";

describe.skipIf(lacksPostgres)("a second host with a minion's id (needs PostgreSQL's server)", () => {
  const fleet = new FaultFleet(["a"]);
  let twin: ReturnType<typeof startCommand>;

  afterEach(async () => {
    twin.child.kill();
    await twin.done;
  });

  /** Its runs leave their marks in the same file as the original's. */
  async function startTwin(folder: string, copied: ("join" | "seed" | "credential")[]): Promise<void> {
    const { sandbox } = fleet;
    sandbox.write(`${folder}/minion`, JSON.stringify({ id: "a", root_dir: sandbox.path(folder) }));
    const [from, to] = ["minions/a", folder].map((dir) => minionPaths(loadMinionConfig(sandbox.path(dir))));
    for (const file of copied) cpSync(from[file], to[file]);
    twin = startCommand("brine-minion", ["-c", sandbox.path(folder)]);
    await until(() => `${twin.stdout}${twin.stderr}`.includes("Conflict"));
  }

  const diagnosis = async (): Promise<string> => JSON.stringify(await fleet.sandbox.runJson("manage.doctor"));

  it("is named and denied when it has a key of its own", async () => {
    await startTwin("namesake/a", ["join"]);
    expect(await diagnosis()).toContain("a: another host claims this id with a different key");
    await fleet.expectJobsToRun();
    await fleet.expectCleanAudit();
  });

  it("is named when it has a copy of the key, and no job runs on both", async () => {
    const { sandbox, ledger } = fleet;
    await startTwin("clone/a", ["join", "seed", "credential"]);
    expect(await diagnosis()).toContain("a: one key is used by 2 processes");
    await fleet.expectJobsToRun();
    // The copy takes the original's place, but not the job that the original had begun.
    const { job, finish } = await fleet.holdJob(["a"]);
    await sandbox.kill("minion-a");
    finish();
    expect(await ledger.follow(job)).toEqual({ a: "lost" });
    await fleet.expectJobsToRun();
    await fleet.expectCleanAudit();
  });
});
