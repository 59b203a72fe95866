import { expect, test } from "vitest";
import { subjectOf } from "../../../libs/protocol/index.ts";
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
