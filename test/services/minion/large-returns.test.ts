import { randomBytes } from "node:crypto";
import { readdirSync, utimesSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { receiptFor, unknownMethod } from "../../../libs/bus/index.ts";
import { systemPlatform } from "../../../libs/platform/index.ts";
import { decode, encode, MAX_EVENT_BYTES, MAX_PARTS, PART_BYTES } from "../../../libs/protocol/index.ts";
import { allowedSize, FIRST_PART_BYTES, pacedSize } from "../../../services/minion/link/pace.ts";
import { withDigest, withoutDigest } from "../../../services/minion/store/checked-file.ts";
import { LargeReturns } from "../../../services/minion/store/large-returns.ts";
import { WithheldReturns } from "../../../services/minion/store/withheld-returns.ts";
import { ScratchFolder } from "../../support/scratch-folder.ts";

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

/** A log, a master and a link that carries `partsLeft` more parts, each taking a second, and then breaks. */
function world() {
  const folder = new ScratchFolder();
  onTestFinished(() => folder.remove());
  const state = {
    log: [],
    now: 0,
    partsLeft: Number.POSITIVE_INFINITY,
    breakTakesMs: 0,
    trims: false,
    isOldMaster: false,
  };
  const clock = { ...systemPlatform.clock, monotonic: () => state.now };
  const uplink = {
    id: "m",
    async recordOn(_line, family, payload) {
      await undefined;
      if (family === "part" && state.partsLeft-- <= 0) {
        state.now += state.breakTakesMs;
        throw new Error("broken");
      }
      state.now += 1000;
      return state.log.push(payload);
    },
    async ask(_method, receipts) {
      if (state.isOldMaster) throw unknownMethod("stored");
      const holds = ({ sequence, digest }) =>
        receiptFor(sequence, state.log[sequence - 1] ?? "").digest === digest;
      return receipts.map((receipt) => !state.trims && holds(receipt));
    },
  };
  const value = randomBytes(PART_BYTES).toString("hex");
  const event = encode({ type: "returned", jid: "1", value, retcode: 0 });
  const start = () => {
    const returns = new LargeReturns(folder.dir, { uplink, platform: { ...systemPlatform, clock } });
    return (broker) => {
      const connection = { clock, info: { server_id: broker }, flush: async () => {}, isClosed: () => true };
      return returns.deliver({ connection }, { jid: "1", event, unaskedBytes: Number.POSITIVE_INFINITY });
    };
  };
  const isWhole = () => {
    const { sequences } = decode(state.log.at(-1)).overflow;
    return decode(Buffer.concat(sequences.map((sequence) => state.log[sequence - 1]))) === value;
  };
  return { state, start, isWhole };
}

test.each([
  { isOldMaster: false, firstSequence: 1 },
  { isOldMaster: true, firstSequence: 3 },
])(
  "parts whose sequences a restarted broker has reused are sent again (%o)",
  async ({ isOldMaster, firstSequence }) => {
    const { state, start, isWhole } = world();
    state.partsLeft = 2;
    await expect(start()("first")).rejects.toThrow("broken");
    state.log[1] = Buffer.from("another's event");
    Object.assign(state, { partsLeft: Number.POSITIVE_INFINITY, isOldMaster });
    await start()("second");
    expect(isWhole()).toBe(true);
    expect(decode(state.log.at(-1)).overflow.sequences[0]).toBe(firstSequence);
  },
);

test.each([
  [{ partsLeft: 0, breakTakesMs: 20_000 }, /link is too slow/],
  [{ trims: true }, /raise event_log_seconds/],
])("a return that can never arrive is given up, with the reason (%o)", async (trouble, reason) => {
  const { state, start } = world();
  Object.assign(state, trouble);
  const deliver = start();
  for (let attempt = 0; attempt < 3; attempt++) await expect(deliver("broker")).rejects.toThrow();
  expect((await deliver("broker")).refusal).toMatch(reason);
});

test("withheld values are kept within their age and their total size", async () => {
  const folder = new ScratchFolder();
  onTestFinished(() => folder.remove());
  const name = (digit, bytes) => `${digit.repeat(20)}-${bytes}.txt`;
  const ages = { [name("1", 1)]: 8, [name("2", 300e6)]: 2, [name("3", 300e6)]: 1 };
  for (const [file, days] of Object.entries(ages)) {
    folder.write(file, "");
    utimesSync(folder.path(file), 0, Date.now() / 1000 - days * 86_400);
  }
  const event = encode({ type: "returned", jid: "4".repeat(20), value: new Map([["a", 1]]), retcode: 2 });
  const { standIn } = await new WithheldReturns(folder.dir, systemPlatform).standInFor(event, "no room");
  const kept = `${"4".repeat(20)}-8.json`;
  expect(readdirSync(folder.dir)).toEqual([name("3", 300e6), kept]);
  expect(folder.read(kept)).toBe('{"a": 1}');
  expect(decode(standIn)).toMatchObject({ retcode: 2, value: expect.stringContaining(folder.path(kept)) });
});
