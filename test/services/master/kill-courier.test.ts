import { expect, it } from "vitest";
import { daemonConnectionName } from "../../../libs/protocol/index.ts";
import { KillCourier } from "../../../services/master/jobs/kill-courier.ts";
import { FleetState } from "../../../services/master/state/fleet-state.ts";

const jid = "20260101090000000000";

/** A master that holds a kill for web01, of a job that it has forgotten. */
function orderedKill() {
  const [state, sentAt, timers] = [new FleetState(), [], []];
  let now = 0;
  const clock = { monotonic: () => now, after: (_ms, action) => timers.push(action) };
  const term = { state, clock, signal: new AbortController().signal };
  const courier = new KillCourier(term, { kill: () => sentAt.push(now / 1000) });
  const log = (event) => {
    const entry = { sequence: 1, time: now, name: "web01", event };
    courier.observe(entry, state.apply(entry));
  };
  log({ type: "key", state: "accepted", publicKey: "U" });
  log({ type: "cancelled", jid, user: "ann", kill: ["web01"] });
  return {
    state,
    sentAt,
    log,
    connect: () =>
      log({
        type: "connected",
        connection: { id: "S/1", publicKey: "U", name: daemonConnectionName("p", 1) },
      }),
    async pass(seconds) {
      for (const end = now + seconds * 1000; now < end; ) {
        now += 1000;
        await timers.shift()();
      }
    },
  };
}

it("holds a kill through a day's absence, repeats it ever more slowly, and stops at the return", async () => {
  const { sentAt, state, log, connect, pass } = orderedKill();
  await pass(86_399);
  connect();
  await pass(220);
  log({ type: "returned", jid });
  await pass(200);
  expect(sentAt.map((time) => time - 86_400)).toEqual([0, 3, 9, 21, 45, 93, 153, 213]);
  expect(state.kills.list()).toEqual([]);
});

it("gives up on a minion that stays connected for an hour without the job", async () => {
  const { state, connect, pass } = orderedKill();
  connect();
  await pass(3500);
  expect(state.kills.list()).toEqual([{ jid, minion: "web01", user: "ann" }]);
  await pass(300);
  expect(state.kills.list()).toEqual([]);
});
