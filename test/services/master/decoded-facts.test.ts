import fc from "fast-check";
import { expect, test } from "vitest";
import { encode, subjectOf } from "../../../libs/protocol/index.ts";
import { dict, float, fromPlain } from "../../../libs/python/index.ts";
import { DecodedFacts } from "../../../services/master/state/decoded-facts.ts";

const message = (sequence: number, time: number) => ({ subject: subjectOf("grains", "web"), sequence, time });
const grains = () => ({ name: "web", event: { type: "grains", grains: new Map() } });

test("a fact is given only for its own message, not for one that took its place in a log that lost its tail", () => {
  const facts = new DecodedFacts();
  const latest = grains();
  facts.set(message(7, 700), latest);
  // The next term reads the older ones first.
  facts.set(message(3, 300), grains());
  expect(facts.get(message(7, 700))).toBe(latest);
  expect(facts.get(message(3, 300))).toBeUndefined();
  expect(facts.get(message(7, 701))).toBeUndefined();
});

test("a minion's grains go with its key", () => {
  const facts = new DecodedFacts();
  const setKey = (state, sequence) =>
    facts.set(
      { subject: subjectOf("key", "web"), sequence, time: 100 * sequence },
      { name: "web", event: { type: "key", state } },
    );
  facts.set(message(1, 100), grains());
  setKey("accepted", 2);
  expect(facts.get(message(1, 100))).toBeDefined();
  setKey("deleted", 3);
  expect(facts.get(message(1, 100))).toBeUndefined();
});

/** Gives each minion's grains as the master holds them. */
function hold(fleet) {
  const facts = new DecodedFacts();
  return fleet.map((grains, at) => {
    const decoded = { name: `m${at}`, event: { type: "grains", grains } };
    facts.set({ subject: subjectOf("grains", decoded.name), sequence: at, time: at }, decoded);
    return decoded.event.grains;
  });
}

test("minions share a grain that is the same, though others came between them", () => {
  const grainsWith = (flag) => fromPlain({ cpu: { flags: ["fpu", flag] } });
  const [first, other, third] = hold(["avx", "neon", "avx"].map(grainsWith));
  expect(third.get("cpu")).toBe(first.get("cpu"));
  expect(other).toEqual(grainsWith("neon"));
});

test("sharing changes no type and no order, where Python would see equal values", () => {
  const scalar = fc.constantFrom(1, float(1), true, "1", 0, null);
  const value = fc.oneof(
    scalar,
    fc.array(scalar, { maxLength: 2 }),
    fc.array(fc.tuple(fc.constantFrom("a", "b"), scalar), { maxLength: 2 }).map((pairs) => new Map(pairs)),
  );
  fc.assert(
    fc.property(fc.array(value, { minLength: 20, maxLength: 40 }), (values) => {
      const fleet = values.map((each) => dict({ grain: each }));
      const before = encode(fleet);
      expect(encode(hold(fleet))).toEqual(before);
    }),
    { seed: 18 },
  );
});
