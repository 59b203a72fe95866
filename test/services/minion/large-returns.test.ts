import { expect, test } from "vitest";
import { decode, encode, MAX_EVENT_BYTES, MAX_PARTS, PART_BYTES } from "../../../libs/protocol/index.ts";
import { allowedSize, FIRST_PART_BYTES, pacedSize } from "../../../services/minion/link/pace.ts";
import { withDigest, withoutDigest } from "../../../services/minion/store/checked-file.ts";

function partsOf(bytes: number, bytesPerMs: (part: number) => number): number[] {
  const sizes = [];
  for (let left = bytes, wanted = FIRST_PART_BYTES; left > 0; left -= sizes.at(-1)) {
    sizes.push(allowedSize(wanted, left, sizes.length));
    wanted = pacedSize(sizes.at(-1), sizes.at(-1) / bytesPerMs(sizes.length));
  }
  return sizes;
}

test.each([70_000, 1_000_000, 20_000_001, MAX_EVENT_BYTES - 1, MAX_EVENT_BYTES])(
  "%i bytes fit into the parts that readers take, however the rate changes",
  (bytes) => {
    for (const rate of [() => 0.1, () => 30, () => 1e6, (part) => (part % 3 ? 1 : 1e5)]) {
      const sizes = partsOf(bytes, rate);
      expect(sizes.length).toBeLessThanOrEqual(MAX_PARTS);
      expect(Math.max(...sizes)).toBeLessThanOrEqual(PART_BYTES);
      expect(sizes.reduce((sum, size) => sum + size)).toBe(bytes);
    }
  },
);

test("parts take half a second on a slow link, and are full at once on a fast one", () => {
  for (const size of partsOf(1_000_000, () => 30).slice(1, -1)) expect(size).toBeCloseTo(15_000, -1);
  expect(partsOf(10_000_000, () => 1e5)[1]).toBe(PART_BYTES);
});

test("a spool file that is cut short or zeroed anywhere is noticed, and a whole one is still an event", () => {
  const event = { type: "returned", value: "x".repeat(100), retcode: 3 };
  const file = Buffer.from(withDigest(encode(event)));
  expect(decode(withoutDigest(file))).toEqual(event);
  expect(decode(file)).toMatchObject(event);
  for (let at = 0; at < file.length; at++) {
    expect(withoutDigest(file.subarray(0, at))).toBeUndefined();
    expect(withoutDigest(Buffer.from(file).fill(0, at, at + 1))).toBeUndefined();
  }
});
