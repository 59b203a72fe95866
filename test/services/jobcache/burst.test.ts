import { expect, it } from "vitest";
import { burstFrom, outwaitBurst } from "../../../services/jobcache/projection/burst.ts";

/** Gives how long the projection stands back, while the log ends where `endAt` says. */
async function waitFor(minions, endAt, isNeededAt = (_ms) => false) {
  let now = 0;
  const clock = {
    monotonic: () => now,
    after(ms, action) {
      now += ms;
      queueMicrotask(action);
      return { cancel() {} };
    },
  };
  const info = () => ({
    created: "",
    config: { max_bytes: -1, num_replicas: 1 },
    state: { messages: 1, bytes: 1, first_seq: 1, last_seq: 1 + endAt(now) },
  });
  const connection = { clock, request: async () => ({ json: info }) };
  await outwaitBurst(connection, 1 + minions, () => isNeededAt(now));
  return now;
}

it.each([
  ["until all have answered", 2000, (ms) => ms, 2000],
  ["until the answers dry up", 2000, (ms) => Math.min(ms, 500), 750],
  ["through a pause, while many are due", 20_000, (ms) => (ms < 1500 ? 0 : ms), 20_000],
  ["for 2 s if 20,000 stay silent", 20_000, () => 0, 2250],
  ["for half a minute at most", 100_000, (ms) => ms, 30_000],
  ["not at all for a job in its backlog", 2000, (ms) => 2000 + ms, 0],
  ["not at all if the broker doesn't say where the log ends", 2000, () => Number.NaN, 0],
])("stands back %s", async (_how, minions, endAt, ms) => {
  expect(await waitFor(minions, endAt)).toBe(ms);
});

it("goes on when a query waits", async () => {
  const isNeededAt = (ms) => ms >= 500;
  expect(await waitFor(2000, (ms) => ms, isNeededAt)).toBe(500);
});

it("expects a burst only from a release to many minions", () => {
  const releaseTo = (count) => ({ type: "advanced", release: { minions: Array(count).fill("m") } });
  const events = [releaseTo(999), releaseTo(1000), { type: "published" }, { type: "returned" }];
  expect(events.map(burstFrom)).toEqual([0, 1000, 0, 0]);
});
