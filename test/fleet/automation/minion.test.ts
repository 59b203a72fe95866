import { afterAll, beforeAll, expect, test } from "vitest";
import { dict } from "../../../libs/python/index.ts";
import { until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { firedBy } from "./fired.ts";

const files = {
  "states/announce.sls": `
changes: {test.succeed_with_changes: [fire_event: True]}
same: {test.succeed_without_changes: [fire_event: deploy/same]}
state/sent: {event.send: [data: {a: 1}, b: 2]}
state/woken: {event.wait: [watch: [changes]]}
state/asleep: {event.wait: [watch: [same]]}`,
};
let sandbox: TestSandbox;

beforeAll(async () => {
  const fleet = [{ id: "web01", grains: { role: "web" }, config: { start_event_grains: ["role"] } }];
  sandbox = await TestSandbox.up({ fleet, files });
}, 240_000);
afterAll(() => sandbox?.destroy());

const on = async (...argv) => (await sandbox.returns("web01", "-t", "60", ...argv)).web01;
const fired = (prefix, count = 1) =>
  until(async () => {
    const events = await firedBy(sandbox, "web01", prefix);
    return events.length >= count && events;
  }, `${count} events under ${prefix}`);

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
