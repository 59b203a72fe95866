import { setImmediate } from "node:timers/promises";
import { expect, it } from "vitest";
import { FanOut, SLICE } from "../../../services/master/jobs/fan-out.ts";
import { defaultWindow } from "../../../services/master/jobs/plan/windows.ts";
import { Stalls } from "../../../services/master/stalls.ts";

const minions = Array.from({ length: 2 * SLICE + 1 }, (_, at) => `m${at}`);

function setUp() {
  let now = 0;
  let answer: () => void;
  const timer = { cancel() {}, unref: () => timer };
  const clock = { monotonic: () => now, after: () => timer };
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
  const fanOut = new FanOut(term, (slice, sparesAck) => slices.push({ slice, sparesAck }));
  const takeSlice = async (afterMs = 1) => {
    now += afterMs;
    answer();
    await setImmediate();
  };
  return { fanOut, slices, takeSlice, stalls, ending };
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
