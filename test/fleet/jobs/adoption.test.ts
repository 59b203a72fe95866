import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { cancelJob } from "../../../libs/protocol/index.ts";
import { toPlain } from "../../../libs/python/index.ts";
import { isAlive, PACKAGE_ROOT, startCommand, until } from "../../support/commands.ts";
import { gate } from "../../support/marks.ts";
import { TestSandbox } from "../../support/sandbox.ts";

let sandbox: TestSandbox;

beforeAll(async () => {
  sandbox = await TestSandbox.up({
    fleet: [{ id: "m", config: { mine_functions: { "test.ping": [] } } }],
    master: { lost_grace: 600 },
    files: {
      "pillar/top.sls": "base: {'*': [data]}",
      "pillar/data.sls": "colour: green",
      "states/late.j2": "{{ pillar.colour }} {{ salt['mine.get']('m', 'test.ping').m }}",
    },
  });
});
afterAll(() => sandbox?.destroy());

const running = () => readdirSync(sandbox.path("minions/m/var/lib/brine/minion/running"));
const note = (name) => `echo $$ >> ${sandbox.path(name)}`;
const pidIn = (name) => until(() => Number(sandbox.read(name)), name);
const untilAnswers = () => until(async () => (await sandbox.returns("m", "test.ping")).m === true);
const command = (name, more = []) => ({ "cmd.run": [{ name }, { python_shell: true }, ...more] });

async function publish(fun, args, kwargs = {}, options = {}) {
  const request = { target: "m", calls: [{ fun, args, kwargs }], timeoutSeconds: 120, ...options };
  return (await sandbox.client.publish(request)).job;
}

let written = 0;
function publishStates(states) {
  sandbox.write(`states/run${++written}.sls`, JSON.stringify(states));
  return publish("state.apply", [`run${written}`], { concurrent: true });
}

/** Waits for the job's close. */
async function runOf(job) {
  let value: unknown;
  const onUpdates = (updates) => {
    for (const { result } of updates) if (result) value = toPlain(result.value);
  };
  const { runs } = await sandbox.client.follow(job, { onUpdates, patienceMs: 120_000 });
  return { ...runs.get("m"), value };
}

const resultsIn = ({ value }) => Object.values(value).map(({ __id__, result }) => [__id__, result]);

test.each(["stop", "kill"])(
  "commands and state runs outlive a %s of the minion, and run once",
  async (how) => {
    const [away, back] = [gate(sandbox, `${how}-away`), gate(sandbox, `${how}-back`)];
    const named = (name) => `${how}-${name}`;
    const waiting = (name, ending) => `${note(named(name))}; ${ending.command}`;
    const flood = `head -c 300000 /dev/zero | tr '\\0' x; ${note(named("flooded"))}`;
    const late = [{ name: sandbox.path(named("late")) }, { source: "salt://late.j2" }, { template: "jinja" }];
    const jobs = await Promise.all([
      publish("cmd.run_all", [
        `echo before; ${waiting("long", away)}; ${flood}; ${back.command}; echo after > /dev/stderr; exit 3`,
      ]),
      publish("cmd.run", [`echo partly; ${waiting("signalled", away)}; kill -9 $$`]),
      publish("cmd.run", [`${waiting("exited", away)}; exit 137`]),
      publish("cmd.run", [`${waiting("fed", away)}; cat`], { stdin: "input" }),
      publishStates({ only: command(waiting("short", away)) }),
      publishStates({
        first: command(waiting("needy", away), [{ reload_pillar: true }]),
        late: { "file.managed": late },
      }),
    ]);
    const names = ["long", "signalled", "exited", "fed", "short", "needy"].map(named);
    const pids = await Promise.all(names.map(pidIn));
    // A crash may lose output that the daemon has read, and not yet saved.
    const saved = ({ jid }) => sandbox.read(`minions/m/var/lib/brine/minion/running/${jid}/stdout`);
    await until(() => saved(jobs[0]) && saved(jobs[1]));

    await sandbox[how]("minion-m");
    away.open();
    await until(() => sandbox.read(named("flooded")) && !pids.slice(1).some(isAlive));
    await sandbox.start("minion-m");
    await untilAnswers();
    const { m: listed } = await sandbox.returns("m", "-t", "60", "saltutil.running");
    expect(listed).toContainEqual(expect.objectContaining({ jid: jobs[0].jid, fun: "cmd.run_all" }));
    back.open();

    const [long, signalled, exited, fed, short, needy] = await Promise.all(jobs.map(runOf));
    const stdout = `before\n${"x".repeat(300_000)}`;
    expect(long).toMatchObject({
      outcome: "failed",
      value: { pid: pids[0], retcode: 3, stdout, stderr: "after" },
    });
    expect(signalled).toMatchObject({
      outcome: "killed",
      retcode: -9,
      value: expect.stringMatching(/^partly\n/),
    });
    expect(exited).toMatchObject({ outcome: "failed", retcode: 137 });
    expect(fed).toMatchObject({ outcome: "succeeded", value: "input" });
    expect(resultsIn(short)).toEqual([["only", true]]);
    expect(needy.outcome, JSON.stringify(needy.value)).toBe("succeeded");
    expect(sandbox.read(named("late")).trim()).toBe("green True");
    expect(names.map((name) => sandbox.read(name))).toEqual(pids.map((pid) => `${pid}\n`));
    expect(running()).toEqual([]);
  },
);

test("kills and time limits reach adopted jobs, and a killed state run keeps what it finished", async () => {
  const endless = (name) => `${note(name)}; exec sleep 600`;
  const [cancelled, states] = await Promise.all([
    publish("cmd.run", [endless("cancelled")]),
    publishStates({
      done: { "test.succeed_with_changes": [] },
      cut: command(endless("cut")),
      never: command(note("never")),
    }),
  ]);
  const pids = await Promise.all(["cancelled", "cut"].map(pidIn));
  const limited = await publish("cmd.run", [endless("limited")], {}, { jobTimeoutSeconds: 3 });
  // On a slow machine the limit may come first, with the same outcome.
  const limitedRun = runOf(limited);
  await Promise.race([limitedRun, pidIn("limited").catch(() => undefined)]);
  await sandbox.kill("minion-m");
  await sandbox.client.ask(cancelJob, { jid: cancelled.jid, kill: true });
  await sandbox.start("minion-m");
  await until(async () => (await sandbox.brine("m", "-t", "60", "saltutil.term_job", states.jid)).code === 0);

  expect(await limitedRun).toMatchObject({ outcome: "killed", reason: expect.stringMatching(/time limit/) });
  expect(await runOf(cancelled)).toMatchObject({
    outcome: "killed",
    reason: expect.stringMatching(/cancelled/),
  });
  expect(resultsIn(await runOf(states))).toEqual([
    ["done", true],
    ["killed", false],
  ]);
  expect((await sandbox.run("jobs.lookup_jid", states.jid)).stdout).toMatch(
    /ID: done.*Comment: The job was killed: .* sent it SIGTERM.*Succeeded: 1 \(changed=1\)\nFailed: +1/s,
  );
  await until(() => !pids.some(isAlive));
  expect(sandbox.read("never")).toBe("");
});

test("a command doesn't find its keeper by its own words, and is killed when its keeper is", async () => {
  const seen = await runOf(
    await publish("cmd.run", ["tr '\\0' ' ' < /proc/$PPID/cmdline; env | grep -c KEEPER"]),
  );
  expect(seen.value).toMatch(/^\/bin\/sh -c eval \S+ brine-keeper \S+ 0$/);
  const orphaned = await runOf(
    await publish("cmd.run", [`${note("orphan")}; kill -9 $PPID; exec sleep 600`]),
  );
  expect(orphaned.outcome).toBe("killed");
  const pid = await pidIn("orphan");
  await until(() => !isAlive(pid));
});

test("a state run goes on although an upgrade has removed its code", async () => {
  const root = sandbox.path("installed");
  for (const part of ["bin", "dist/programs/brine-minion", "dist/programs/job-process"])
    cpSync(join(PACKAGE_ROOT, part), join(root, part), { recursive: true });
  await sandbox.stop("minion-m");
  const old = startCommand("brine-minion", ["-c", sandbox.path("minions/m")], { root });
  const upgraded = gate(sandbox, "upgraded");
  try {
    await untilAnswers();
    const job = await publishStates({
      upgrade: command(`${note("upgrading")}; ${upgraded.command}`),
      afterwards: { "module.run": [{ "hashutil.md5_digest": ["text"] }] },
    });
    await pidIn("upgrading");
    old.child.kill();
    await until(() => !isAlive(old.child.pid));
    rmSync(root, { recursive: true });
    await sandbox.start("minion-m");
    upgraded.open();
    expect(resultsIn(await runOf(job))).toEqual([
      ["upgrade", true],
      ["afterwards", true],
    ]);
  } finally {
    upgraded.open();
    old.child.kill();
  }
});

test("an adopted run of the schedule counts against maxrunning, and is recorded", async () => {
  const ending = gate(sandbox, "scheduled");
  const entry = (line) => ({ function: "cmd.run", args: [line], hours: 1, run_on_start: true });
  const schedule = {
    slow: entry(`${note("slow")}; ${ending.command}; echo finished`),
    tick: entry(note("tick")),
  };
  sandbox.write("minions/m/minion.d/schedule.conf", JSON.stringify({ schedule }));
  for (const starts of [1, 2]) {
    await sandbox.stop("minion-m");
    await sandbox.start("minion-m");
    await until(() => sandbox.read("slow") && sandbox.read("tick").split("\n").length > starts);
    await until(() => running().length === 1);
  }
  const [jid] = running();
  ending.open();
  await until(async () => (await sandbox.runJson("jobs.lookup_jid", jid)).m === "finished");
  expect(sandbox.read("slow")).toMatch(/^\d+\n$/);
});

test("brine-dev down ends every job, even one that has cleared its environment", async () => {
  const bare = (name) => `${note(name)}; exec env -i sleep 600`;
  await publish("cmd.run", [bare("plain")]);
  await publishStates({ bare: command(bare("stated")) });
  const pids = await Promise.all(["plain", "stated"].map(pidIn));
  expect(pids.filter(isAlive)).toEqual(pids);
  await sandbox.dev("down");
  await until(() => !pids.some(isAlive));
});
