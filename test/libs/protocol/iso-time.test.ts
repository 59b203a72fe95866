import fc from "fast-check";
import { expect, it } from "vitest";
import { isoTime } from "../../../libs/protocol/index.ts";

it("spells any time as toISOString does", () => {
  const times = fc.oneof(
    fc.double({ min: -8.64e15, max: 8.64e15, noNaN: true }),
    fc.integer({ min: 0, max: 2 ** 48 }),
  );
  fc.assert(
    fc.property(times, (time) => isoTime(time) === new Date(time).toISOString()),
    { seed: 1, numRuns: 500 },
  );
  expect(() => isoTime(Number.NaN)).toThrow(RangeError);
});
