import { encode as plainEncode } from "@msgpack/msgpack";
import { expect, test } from "vitest";
import { decode, encode } from "../../../libs/protocol/index.ts";
import { Dice } from "../../support/dice.ts";

const isSame = (message) => Buffer.from(encode(message)).equals(plainEncode(message));

test("a list of names has the bytes that the library gives it", () => {
  const dice = new Dice(1, "names");
  const list = () => {
    const lengths = dice.pick([[0], [8], [0, 1, 31, 32, 255]]);
    const names = Array.from({ length: dice.pick([1, 63, 64, 200]) }, (_, at) =>
      `${at}.example`.repeat(30).slice(0, dice.pick(lengths)),
    );
    if (dice.chance(0.4))
      names[dice.between(0, names.length - 1)] = dice.pick(["é", "\u0100", "x".repeat(256), 1, null, []]);
    return names;
  };
  for (let round = 0; round < 150; round++) {
    expect(isSame(dice.chance(0.2) ? list() : { a: list(), b: [{ c: list() }, list()], d: 1 })).toBe(true);
  }
  for (const length of [0xffff, 0x10000]) expect(isSame(new Array(length).fill("m"))).toBe(true);
});

test("a name that UTF-8 can't hold survives in a long list", () => {
  const names = [...new Array(100).fill("m"), "\ud800"];
  expect(decode(encode(names))).toEqual(names);
});
