import { expect, test } from "vitest";
import { DecodedFacts } from "../../../services/master/state/decoded-facts.ts";

const message = (sequence: number, time: number) => ({ subject: "grains.web", sequence, time });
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
