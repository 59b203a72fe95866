import { describe, expect, it } from "vitest";
import { isAlive, until } from "../../support/commands.ts";
import { gate } from "../../support/marks.ts";
import { FaultFleet, lacksPostgres } from "../faults/fleet.ts";
import { byId, finish, onMaster, onMinion, resultsOf, run, start, write } from "./support.ts";

describe.skipIf(lacksPostgres)("when the leading master is killed (needs PostgreSQL's server)", () => {
  const fleet = new FaultFleet(["db", "web"], ["--standby"]);

  it("the standby finishes its orchestrations, and repeats no step", { timeout: 300_000 }, async () => {
    const { sandbox } = fleet;
    const { client } = sandbox;
    const note = (file, word) => `echo ${word} >> ${sandbox.path(file)}`;
    const [migration, local] = [gate(sandbox, "migration"), gate(sandbox, "local")];
    await until(() => sandbox.read("log/master-2.log").includes("standing by"));
    const timeout = { timeout: 120 };

    const deploy = write(sandbox, "deploy", {
      prepare: onMaster(note("deploy", "prepare")),
      // Its guard would skip it by the time that the standby looks.
      migrate: onMinion("db", `${note("deploy", "migrate")}; ${migration.command}`, timeout, {
        unless: `grep -q migrate ${sandbox.path("deploy")}`,
      }),
      ready: { "salt.wait_for_event": [{ name: "db/ready" }, { id_list: ["db"] }, timeout] },
      roll: onMinion("web", note("deploy", "roll"), timeout, { onchanges: ["migrate"] }),
    });
    const command = sandbox.spawn("brine-run", ["state.orchestrate", deploy, "--out=json"]);
    const interrupted = await start(
      client,
      write(sandbox, "local", {
        local: onMaster(`${note("local", "$$")}; ${local.command}`),
        after: onMinion("web", note("local", "after"), timeout, { require: ["local"] }),
      }),
    );
    await until(() => sandbox.read("deploy").includes("migrate") && sandbox.read("local").endsWith("\n"));

    // The run keeps to the files that it began with.
    write(sandbox, "deploy", { other: onMaster(note("deploy", "edited")) });
    await sandbox.brine("-t", "120", "db", "event.send", "db/ready");
    await sandbox.kill("master");
    const { steps } = await finish(client, interrupted);
    migration.open();

    const { code, stdout, stderr } = await command.done;
    expect(code, stdout + stderr).toBe(0);
    const deployed = byId(JSON.parse(stdout).data.master);
    expect(resultsOf(deployed)).toEqual({ prepare: true, migrate: true, ready: true, roll: true });
    expect(sandbox.read("deploy")).toBe("prepare\nmigrate\nroll\n");
    expect(stderr).toContain(`step roll (salt.function) runs as job ${deployed.roll.__jid__}`);

    expect(resultsOf(steps)).toEqual({ local: false, after: false });
    expect(steps.local.comment).toContain("The master stopped or lost the lead while this ran");
    expect(sandbox.read("local")).toMatch(/^\d+\n$/);
    await until(() => !isAlive(Number(sandbox.read("local"))), "the orphaned command to be killed");

    local.open();
    expect(await run(client, "state.orchestrate_resume", [interrupted])).toMatchObject({ retcode: 0 });
    expect(sandbox.read("local")).toMatch(/^\d+\n\d+\nafter\n$/);
  });
});
