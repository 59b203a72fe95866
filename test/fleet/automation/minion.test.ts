import { afterAll, beforeAll, expect, test } from "vitest";
import { subjectOf } from "../../../libs/protocol/index.ts";
import { dict } from "../../../libs/python/index.ts";
import { until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { eventsOn, firedBy } from "./fired.ts";

const files = {
  "states/announce.sls": `
changes: {test.succeed_with_changes: [fire_event: True]}
same: {test.succeed_without_changes: [fire_event: deploy/same]}
state/sent: {event.send: [data: {a: 1}, b: 2]}
state/woken: {event.wait: [watch: [changes]]}
state/asleep: {event.wait: [watch: [same]]}`,
  "states/boot.sls": "boot/applied: event.send",
  "states/duties.sls": `
nightly: {schedule.present: [function: event.send, job_args: [duty/nightly], cron: '0 0 29 2 *', timezone: UTC]}
memusage: {beacon.present: [percent: 0%, run_once: true, save: true]}`,
  "pillar/top.sls": "base: {'*': [data]}",
  "pillar/data.sls": "{}",
};
let sandbox: TestSandbox;

beforeAll(async () => {
  const beacons = {
    diskusage: [{ "/": "0%" }, { interval: 3600 }],
    load: [{ averages: { "1m": [9000, 9001], "5m": [9000, 9001], "15m": [9000, 9001] } }, { interval: 3600 }],
  };
  const config = { start_event_grains: ["role"], startup_states: "sls", sls_list: ["boot"], beacons };
  const master = { schedule: { envs: { function: "fileserver.envs", days: 1, run_on_start: true } } };
  sandbox = await TestSandbox.up({
    fleet: [{ id: "web01", grains: { role: "web" }, config }],
    files,
    master,
  });
  // No other state run may begin until the one at start-up has ended.
  await until(async () => (await scheduled("startup_states")).length > 0);
}, 240_000);
afterAll(() => sandbox?.destroy());

const on = async (...argv) => (await sandbox.returns("web01", "-t", "60", ...argv)).web01;
const fired = (prefix, count = 1) =>
  until(async () => {
    const events = await firedBy(sandbox, "web01", prefix);
    return events.length >= count && events;
  }, `${count} events under ${prefix}`);
const scheduled = async (name) =>
  (await eventsOn(sandbox, subjectOf("return", "web01"))).filter((event) => event.name === name);
const diagnosis = async () => (await sandbox.runJson("manage.doctor")).schedules;

test("startup_states are applied, and the config's beacons send Salt's tags and fields", async () => {
  expect(await scheduled("startup_states")).toMatchObject([{ success: true, call: { fun: "state.sls" } }]);
  await fired("boot/applied");
  const events = await fired("salt/beacon/", 2);
  expect(Object.fromEntries(events.map(({ tag, data }) => [tag, [...data.keys()]]))).toEqual({
    "salt/beacon/web01/diskusage/": ["diskusage", "mount", "id"],
    "salt/beacon/web01/load/": ["1m", "5m", "15m", "id"],
  });
});

test("states add an entry and a beacon, which the daemon takes up, and the module changes them", async () => {
  const changes = async (...argv) =>
    Object.values(await on("state.apply", "duties", ...argv)).map(({ result, changes }) => [result, changes]);
  const added = (result) => [
    [result, { nightly: "added" }],
    [result, { memusage: "added" }],
  ];
  expect(await changes("test=True")).toEqual(added(null));
  expect(await changes()).toEqual(added(true));
  expect(await changes()).toEqual([
    [true, {}],
    [true, {}],
  ]);
  await fired("salt/beacon/web01/memusage/");
  expect((await on("schedule.show_next_fire_time", "nightly")).next_fire_time).toMatch(/-02-29T00:00:00$/);
  expect((await sandbox.call("web01", "schedule.run_job", "nightly")).code).toBe(0);
  await fired("duty/nightly");
  expect((await on("schedule.add", "bad", "function=test.ping", "when=teatime")).comment).toMatch(
    /'when' must be/,
  );
  await on("schedule.disable_job", "nightly");
  expect(await on("schedule.list", "return_yaml=False")).toMatchObject({ nightly: { enabled: false } });
  await on("beacons.delete", "load");
  expect(Object.keys(await on("beacons.list", "return_yaml=False"))).toEqual(["diskusage", "memusage"]);
});

test("a pillar's entry runs with its arguments kept out of the log, and a refused one shows in the doctor", async () => {
  const good = { function: "test.sleep", args: [0.001], days: 1, run_on_start: true };
  sandbox.write(
    "pillar/data.sls",
    JSON.stringify({ schedule: { good, bad: { ...good, returner: "mysql" } } }),
  );
  await on("saltutil.refresh_pillar");
  const run = await until(async () => (await scheduled("good"))[0]);
  expect(run).toMatchObject({ success: true, call: { args: ["<from pillar>"] } });
  await until(async () => !(await diagnosis()).ok);
  expect((await diagnosis()).detail).toMatch(/^web01: .*"bad" won't run: Brine lacks 'returner'/);
  sandbox.write("pillar/data.sls", "{}");
  await on("saltutil.refresh_pillar");
  await until(async () => (await diagnosis()).ok);
});

test("the master runs its own schedule, and keeps its place in the log", async () => {
  await until(async () => (await sandbox.runJson("schedule.list")).envs.outcome === "succeeded");
  const records = await eventsOn(sandbox, subjectOf("schedule", "envs"));
  expect(records.map(({ lastRun }) => lastRun.outcome)).toEqual([undefined, "succeeded"]);
});

test("event.send puts its data in the log, and refuses the master's tags and too much data", async () => {
  expect(await on("event.send", "app/deployed", '{"version": "2.5"}', "by=ann", "with_grains=[role]")).toBe(
    true,
  );
  const [event] = await fired("app/");
  expect(event.data).toEqual(dict({ grains: dict({ role: "web" }), by: "ann", version: "2.5" }));
  expect(await on("event.send", "salt/netapi/hook/forged")).toMatch(/^ERROR: Only the master may send/);
  expect(await on("event.fire_master", "x".repeat(70_000), "app/big")).toMatch(/the limit is 65536/);
});

test("states send events, in order", async () => {
  await on("state.apply", "announce");
  const sent = await fired("state/", 2);
  expect(sent.map(({ tag }) => tag)).toEqual(["state/sent", "state/woken"]);
  expect(sent[0].data).toEqual(dict({ b: 2, a: 1 }));
  const results = await fired("salt/state_result/", 2);
  const prefix = `salt/state_result/${sent[0].job}/web01`;
  expect(results.map(({ tag }) => tag)).toEqual([`${prefix}/changes`, `${prefix}/deploy/same`]);
  expect(results[0].data.get("ret").get("__id__")).toBe("changes");
});

test("brine-call sends with a broker and without, and a new connection brings no new start event", async () => {
  expect((await sandbox.call("web01", "event.send", "call/direct")).code).toBe(0);
  await sandbox.stop("broker");
  const { code, stderr } = await sandbox.call("web01", "event.send", "call/spooled");
  expect([code, stderr]).toEqual([0, expect.stringContaining("wait in the spool")]);
  await sandbox.start("broker");
  expect((await fired("call/", 2)).map(({ tag }) => tag)).toEqual(["call/direct", "call/spooled"]);
  await until(async () => (await sandbox.brine("web01", "-t", "60", "cmd.run", "true")).code === 0);
  expect(await fired("salt/minion/")).toMatchObject([
    { tag: "salt/minion/web01/start", grains: dict({ role: "web" }) },
  ]);
});

test("the master's new term has not run its entry again, and the history has set nothing aside", async () => {
  expect(await eventsOn(sandbox, subjectOf("schedule", "envs"))).toHaveLength(2);
  await until(async () =>
    /; 0 set aside/.test((await sandbox.runJson("manage.doctor")).projection_lag.detail),
  );
});
