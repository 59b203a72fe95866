import { expect, test } from "vitest";
import { grainsPacker, unpackGrains } from "../../../libs/pillar/pool/shared-grains.ts";
import { decodeValue, encode } from "../../../libs/protocol/index.ts";
import { fromPlain, pythonRepr, WholeFloat } from "../../../libs/python/index.ts";
import { Dice } from "../../support/dice.ts";

const KEYS = ["a", "b", "c", "d", "e", "__proto__", "1", 1, true, null, new WholeFloat(2), Uint8Array.of(1)];
const LOOKALIKES = [
  ...[1, true, "1", null, 1.5, Number.NaN, 2n ** 70n, [], [1], [true], [1, 1], [[1]], ["a", 1]].map(
    fromPlain,
  ),
  ...[{}, { a: 1 }, { a: true }, { b: 1 }, { a: 1, b: 1 }, { b: 1, a: 1 }, { a: [] }, { a: {} }].map(
    fromPlain,
  ),
  ...[new WholeFloat(1), new WholeFloat(0), new WholeFloat(-0), Uint8Array.of(1), Uint8Array.of(2)],
];
const sent = (value) => decodeValue(encode(value));

test("a minion's grains arrive as they are, whatever the batch's first minion has", () => {
  const dice = new Dice(1, "grains");
  const someKeys = () => (dice.chance(0.2) ? dice.shuffled(KEYS) : KEYS).filter(() => dice.chance(0.8));
  for (let round = 0; round < 200; round++) {
    const common = new Map(someKeys().map((key) => [key, dice.pick(LOOKALIKES)]));
    const [pack, arrived] = [grainsPacker(common), [...sent(common)]];
    const valueAt = (key) =>
      sent(common.has(key) && dice.chance(0.5) ? common.get(key) : dice.pick(LOOKALIKES));
    for (let minion = 0; minion < 10; minion++) {
      const grains = new Map(someKeys().map((key) => [key, valueAt(key)]));
      expect(pythonRepr(unpackGrains(pack(grains), arrived))).toBe(pythonRepr(grains));
    }
  }
});

test("only what differs is sent", () => {
  const grainsOf = (id: string) =>
    fromPlain({ os: "Debian", id, flags: ["sse", "avx"], dns: { search: [] } });
  expect(decodeValue(grainsPacker(grainsOf("a"))(grainsOf("b")))).toEqual([1, ["id", "b"], -1, 2]);
});
