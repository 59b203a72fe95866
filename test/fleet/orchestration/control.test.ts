import { existsSync, rmSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { revokeOperator } from "../../../libs/protocol/index.ts";
import { TestApi } from "../../support/api.ts";
import { until } from "../../support/commands.ts";
import { gate } from "../../support/marks.ts";
import type { TestSandbox } from "../../support/sandbox.ts";
import { Clients, codeOf } from "../access/support.ts";
import { byId, finish, onMaster, onMinion, resultsOf, run, start, write } from "./support.ts";

let sandbox: TestSandbox;
let clients: Clients;
let admin: TestSandbox["client"];

const note = (file, word) => `echo ${word} >> ${sandbox.path(file)}`;
const stepsOf = async (client, mods, kwargs = {}) =>
  byId((await run(client, "state.orchestrate", [mods], kwargs)).data.master);

beforeAll(async () => {
  ({ sandbox } = await TestApi.up({
    fleet: ["db", "web"],
    args: ["--database", "postgres"],
    master: { max_orchestrations: 1 },
    users: {
      ann: [{ web: ["cmd.run"] }, "@runner"],
      dana: [{ "@runner": [{ "state.orchestrate": { args: ["orch\\.named"] } }] }],
      eve: [{ web: [".*"] }],
    },
  }));
  clients = new Clients(sandbox);
  admin = sandbox.client;
});
afterAll(async () => {
  await clients?.close();
  await sandbox?.destroy();
});

test("a run is a job with child jobs, in jobs.* and in SQL, and resumes from its failed step", async () => {
  const mods = write(sandbox, "mend", {
    first: onMinion("db", note("mend", "first-{{pillar.n}}")),
    second: onMinion("web", `${note("mend", "second-{{pillar.n}}")}; test -e ${sandbox.path("mended")}`),
    undo: onMinion("db", note("mend", "undo"), { onfail: ["second"] }),
    third: onMinion("web", note("mend", "third"), { require: ["second"] }, { onchanges: ["first"] }),
  });
  const { stdout } = await sandbox.run("--async", "--out=json", "state.orch", mods, "pillar={n: 7}");
  const { jid } = JSON.parse(stdout);
  const followed = await sandbox.run("jobs.follow", jid);
  expect(followed).toMatchObject({ code: 1, stdout: expect.stringContaining("Failed:    2") });
  expect(followed.stderr).toContain("step second (salt.function) failed");

  const { steps } = await finish(admin, jid);
  const child = steps.second.__jid__;
  expect((await run(admin, "jobs.explain", [child])).caused_by).toEqual([
    `step second of orchestration ${jid}`,
  ]);
  expect(await run(admin, "jobs.list_job", [child])).toMatchObject({ StepOf: jid });
  const query =
    "select state_id, outcome, child_jids from brine.orchestration_steps where jid = $1 order by began_at";
  await until(async () => (await sandbox.sql("select from brine.returns where jid = $1", [jid])).length > 0);
  expect(await sandbox.sql(query, [jid])).toEqual([
    { state_id: "first", outcome: "succeeded", child_jids: [steps.first.__jid__] },
    { state_id: "second", outcome: "failed", child_jids: [child] },
    { state_id: "undo", outcome: "succeeded", child_jids: [steps.undo.__jid__] },
    { state_id: "third", outcome: "failed", child_jids: [] },
  ]);

  await expect(run(admin, "jobs.retry", [jid])).rejects.toThrow("Use state.orchestrate_resume");
  await expect(run(admin, "state.orchestrate_resume", [child])).rejects.toThrow("is no orchestration");
  sandbox.write("mended", "");
  expect(await run(admin, "state.orchestrate_resume", [jid])).toMatchObject({ retcode: 0 });
  expect(sandbox.read("mend")).toBe("first-7\nsecond-7\nundo\nsecond-7\nthird\n");
});

test("a cancel lets the present step end and begins no other, also in a run that waits its turn", async () => {
  const held = gate(sandbox, "cancel");
  const mods = write(sandbox, "cancel", {
    held: onMinion("db", `${note("cancel", "held")}; ${held.command}`),
    next: onMinion("db", note("cancel", "next")),
  });
  const [first, waiting] = [await start(admin, mods), await start(admin, mods)];
  await until(() => sandbox.read("cancel"));
  await run(admin, "jobs.cancel", [waiting]);
  expect((await finish(admin, waiting)).outcome).toBe("killed");
  await run(admin, "jobs.cancel", [first]);
  held.open();
  const { outcome, steps } = await finish(admin, first);
  expect({ outcome, ...resultsOf(steps) }).toEqual({ outcome: "killed", held: true, next: false });
  expect(sandbox.read("cancel")).toBe("held\n");
});

test("a kill reaches the jobs of nested runs, and the commands on the master", async () => {
  const never = gate(sandbox, "never").command;
  const inner = write(sandbox, "inner", { remote: onMinion("web", `${note("kill", "remote")}; ${never}`) });
  const jid = await start(
    admin,
    write(sandbox, "kill", {
      local: onMaster(`${note("kill", "local")}; ${never}`, { parallel: true }),
      nested: { "salt.runner": [{ name: "state.orchestrate" }, { mods: inner }] },
    }),
  );
  await until(() => sandbox.read("kill").split("\n").length > 2);
  await run(admin, "jobs.cancel", [jid], { kill: true });
  const { outcome, steps } = await finish(admin, jid);
  expect({ outcome, ...resultsOf(steps) }).toEqual({ outcome: "killed", local: false, nested: false });
  const { remote } = byId(steps.nested.changes.return.data.master);
  expect(await run(admin, "jobs.outcomes", [remote.__jid__])).toMatchObject({ web: { outcome: "killed" } });
  expect((await run(admin, "jobs.explain", [remote.__jid__])).caused_by).toHaveLength(2);
});

test("an event counts for one wait, and a wait that times out names who is missing", async () => {
  const wait = (timeout) => ({
    "salt.wait_for_event": [{ name: "app/*" }, { id_list: ["a", "b"] }, { timeout }],
  });
  const send = (id) => ({ "event.send": [{ name: "app/up" }, { data: { id } }] });
  const steps = await stepsOf(
    admin,
    write(sandbox, "waits", { both: send(["a", "b"]), again: send("a"), first: wait(120), second: wait(0) }),
  );
  expect(resultsOf(steps)).toEqual({ both: true, again: true, first: true, second: false });
  expect(steps.second).toMatchObject({
    comment: "Timeout value reached.\nNo event came from: b",
    changes: { minions_seen: ["a"] },
  });
});

test("a template asks runners, and show_sls runs nothing", async () => {
  sandbox.write(
    "states/orch/show.sls",
    `{% for id in salt['saltutil.runner']('manage.up') %}\n{{ id }}: {cmd.run: [name: ${note("show", "ran")}]}\n{% endfor %}`,
  );
  expect(Object.keys((await run(admin, "state.orchestrate_show_sls", ["orch.show"])).master)).toEqual([
    "db",
    "web",
  ]);
  expect(sandbox.read("show")).toBe("");
});

describe("rights", () => {
  const steps = () => ({
    own: onMinion("web", "true"),
    other: onMinion("db", "true"),
    keys: { "salt.wheel": [{ name: "key.list_all" }] },
    local: onMaster(`touch ${sandbox.path("local")}`),
    guarded: onMinion("web", "true", { onlyif: `touch ${sandbox.path("local")}` }),
  });

  test("a user's steps have their rules, and stay off the master's host", async () => {
    const ann = await clients.logIn("ann");
    const results = await stepsOf(ann, write(sandbox, "mixed", steps()));
    expect(resultsOf(results)).toEqual({
      own: true,
      other: false,
      keys: false,
      local: false,
      guarded: false,
    });
    expect(results.other.comment).toContain('"ann" may not run cmd.run on this target');
    expect(results.local.comment).toContain("a rule grants by name");
    sandbox.write("states/orch/sly.sls", `{{ salt['cmd.run']('touch ${sandbox.path("local")}') }}`);
    expect(await run(ann, "state.orchestrate", ["orch.sly"])).toMatchObject({ retcode: 1 });
    expect(existsSync(sandbox.path("local"))).toBe(false);
  });

  test("a rule that names an orchestration grants all its steps, and no other orchestration", async () => {
    const [dana, eve] = [await clients.logIn("dana"), await clients.logIn("eve")];
    const jid = await start(dana, write(sandbox, "named", steps()));
    const { outcome, steps: results } = await finish(dana, jid);
    expect(outcome).toBe("succeeded");
    expect(await run(dana, "jobs.list_job", [results.other.__jid__])).toMatchObject({ User: "dana" });
    rmSync(sandbox.path("local"));
    expect(await codeOf(start(dana, "orch.named,orch.mixed"))).toBe("denied");
    expect(await codeOf(start(eve, "orch.named"))).toBe("denied");
    await expect(eve.follow(jid)).rejects.toThrow("No job has the jid");
    await expect(run(eve, "state.orchestrate_resume", [jid])).rejects.toThrow("No job has the jid");
  });

  test("only an admin runs a state of their own on the master, and a revocation stops a run", async () => {
    await clients.issue("otto", "operator");
    const otto = clients.with("otto.creds");
    const single = async (client) =>
      Object.values((await run(client, "state.orchestrate_single", ["cmd.run", "true"])).master)[0].result;
    expect([await single(otto), await single(admin)]).toEqual([false, true]);

    const held = gate(sandbox, "revoked");
    const jid = await start(
      otto,
      write(sandbox, "revoked", {
        held: onMaster(`${note("revoked", "held")}; ${held.command}`),
        next: onMinion("db", "true"),
      }),
    );
    await until(() => sandbox.read("revoked"));
    await admin.ask(revokeOperator, { name: "otto" });
    held.open();
    expect((await finish(admin, jid)).steps.next).toMatchObject({
      result: false,
      comment: expect.stringContaining("otto, was revoked"),
    });
  });
});
