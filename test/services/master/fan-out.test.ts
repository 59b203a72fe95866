import { setImmediate } from "node:timers/promises";
import { expect, it } from "vitest";
import { FanOut, SLICE, SLICES_UNDER_WAY } from "../../../services/master/jobs/fan-out.ts";
import { defaultWindow } from "../../../services/master/jobs/plan/windows.ts";
import { Stalls } from "../../../services/master/stalls.ts";

const fleetOf = (length) => Array.from({ length }, (_, at) => `m${at}`);
const minions = fleetOf(2 * SLICE + 1);

function setUp(timeoutMs = 60_000) {
  let now = 0;
  let answer: () => void;
  const timer = { cancel() {}, unref: () => timer };
  const due = [];
  const clock = {
    monotonic: () => now,
    after(_ms, action) {
      due.push(action);
      return timer;
    },
  };
  const ending = new AbortController();
  const stalls = new Stalls(clock, ending.signal);
  const connection = {
    flush: () =>
      new Promise((resolve) => {
        answer = resolve;
      }),
  };
  const slices = [];
  const term = { connection, clock, stalls, signal: ending.signal };
  const answered = new Set();
  const fanOut = new FanOut(term, {
    timeoutMs,
    send: (slice, sparesAck) => slices.push({ slice, sparesAck }),
    isAwaited: (minion) => !answered.has(minion),
  });
  const takeSlice = async (afterMs = 1) => {
    now += afterMs;
    for (const action of due.splice(0)) action();
    answer();
    await setImmediate();
  };
  return { fanOut, slices, takeSlice, stalls, ending, answered, clock };
}

it("sends a slice only when the broker has taken the last, and each minion once", async () => {
  const { fanOut, slices, takeSlice, stalls } = setUp();
  fanOut.add(minions, true);
  await setImmediate();
  expect(slices).toEqual([{ slice: minions.slice(0, SLICE), sparesAck: true }]);
  for (let turn = 0; turn < 3; turn++) await takeSlice();
  expect(slices.flatMap(({ slice }) => slice)).toEqual(minions);
  expect(stalls.within(1000).ms).toBe(0);
});

it("lets a later round join the one under way, with acknowledgements", async () => {
  const { fanOut, slices, takeSlice } = setUp();
  fanOut.add(minions, true);
  fanOut.add(["m0", minions.at(-1)], false);
  for (let turn = 0; turn < 3; turn++) await takeSlice();
  expect(slices.flatMap(({ slice }) => slice)).toEqual([...minions, "m0"]);
  expect(slices.map(({ sparesAck }) => sparesAck)).toEqual([true, false, false]);
});

it("counts a long round as lost time, although each slice was quick", async () => {
  const { fanOut, takeSlice, stalls } = setUp();
  fanOut.add(minions, true);
  for (let turn = 0; turn < 2; turn++) await takeSlice(300);
  expect(stalls.within(1000)).toEqual({ ms: 600, part: "broker" });
});

it("holds further slices back until half of the oldest has answered", async () => {
  const { fanOut, slices, takeSlice, answered } = setUp();
  const countAfterAWhile = async () => {
    for (let turn = 0; turn < 20; turn++) await takeSlice();
    return slices.length;
  };
  fanOut.add(fleetOf(5000), true);
  for (const minion of fleetOf(SLICE / 2 - 1)) answered.add(minion);
  expect(await countAfterAWhile()).toBe(SLICES_UNDER_WAY);
  answered.add(`m${SLICE - 1}`);
  expect(await countAfterAWhile()).toBe(SLICES_UNDER_WAY + 1);
});

it.each([
  [50_000, 54_000, 49_000],
  [10_000, 600_000, 10_000],
  [10_000, 4000, 2000],
])("sends to %i silent minions under a -t of %i ms within %i ms", async (count, timeoutMs, withinMs) => {
  const { fanOut, slices, takeSlice, stalls, clock } = setUp(timeoutMs);
  fanOut.add(fleetOf(count), true);
  while (slices.length < count / SLICE) await takeSlice(5);
  expect(clock.monotonic()).toBeLessThan(withinMs);
  expect(clock.monotonic()).toBeGreaterThan(withinMs / 2);
  // Only the broker's 5 ms for each slice count as lost.
  expect(stalls.within(withinMs).ms).toBeLessThanOrEqual(5 * slices.length);
});

it("sends nothing once the term has ended", async () => {
  const { fanOut, slices, takeSlice, ending } = setUp();
  fanOut.add(minions, true);
  ending.abort();
  await takeSlice();
  expect(slices).toHaveLength(1);
});

it.each([
  [1, undefined, 5],
  [1999, undefined, 5],
  [2000, undefined, 6],
  [50_000, undefined, 54],
  [50_000, [1, 100], 5],
  [50_000, [10, 5000, 100], 9],
  [10, [1_000_000], 5],
])("gives %i minions in batches of %j a default window of %i s", (count, batchSizes, seconds) => {
  expect(defaultWindow(5, count, batchSizes)).toBe(seconds);
});
