import { expect, test } from "vitest";
import { fromPlain, WholeFloat } from "../../../libs/python/index.ts";
import { compileTarget, FleetIndex, membersOf } from "../../../libs/targeting/index.ts";
import { Dice } from "../../support/dice.ts";

const VALUES = [
  ...["a", "A", "b", "1", 1, true, "True", null, "None", '["a"]', "a".repeat(300), "10.0.0.1"],
  ...[[], ["a"], ["a", "b"], ["10.0.0.1"], [1], [{ a: "b" }], {}, { a: "b" }, { a: "c" }],
].map(fromPlain);
const KEYS = ["role", "ipv4", "80", 80, "other"];
const TERMS = [
  ...[
    "G@role:a",
    "G@role:1",
    "G@role:1.0",
    "G@role:true",
    "G@role:none",
    "G@role:a:b",
    "G@role:*",
    "G@role:0:a",
  ],
  ...["G@*:a", "G@80:a", "G@other:[ab]", "S@10.0.0.0/8", "G@absent:a", "I@role:a", "m1*", "L@m2,m30"],
];

function fleetOf(size: number, grainsOf) {
  const fleet = new Map();
  for (let at = 0; at < size; at++) fleet.set(`m${at}`, { id: `m${at}`, grains: grainsOf(at) });
  return { fleet, index: new FleetIndex(fleet) };
}

function expectPlainResults(expr: string, minions, index) {
  const target = compileTarget({ type: "compound", expr });
  const grouping = target.groupAll(minions, index);
  const { results, groupOf, ids } = grouping;
  const plain = target.evaluateAll(minions);
  const found = ids.map((id, at) => `${id} ${results[groupOf[at]]}`);
  expect(found.join(), expr).toBe(minions.map(({ id }, at) => `${id} ${plain[at]}`).join());
  expect(results).toEqual([...new Set(plain)]);
  expect(membersOf(grouping).join(" ")).toBe(
    results.map((letters) => ids.filter((_, at) => plain[at] === letters)).join(" "),
  );
}

test.each([1, 2, 3])("gives what matching each minion gives, while the fleet changes (seed %i)", (seed) => {
  const dice = new Dice(seed, "fleet");
  const value = () => dice.pick([...VALUES, new WholeFloat(1)]);
  const grains = () =>
    dice.chance(0.1) ? undefined : new Map(KEYS.filter(() => dice.chance(0.7)).map((key) => [key, value()]));
  const { fleet, index } = fleetOf(80, grains);
  for (let round = 0; round < 150; round++) {
    const earlier = index.sorted;
    const earlierIds = earlier.map(({ id }) => id);
    for (let changes = dice.between(0, 6); changes > 0; changes--) {
      const id = `m${dice.between(0, 119)}`;
      if (dice.chance(0.25)) fleet.delete(id);
      else if (fleet.has(id) && dice.chance(0.7)) fleet.get(id).grains = grains();
      else fleet.set(id, { id, grains: grains() });
      index.noteChange(id);
    }
    const sorted = [...fleet.keys()].sort().map((id) => fleet.get(id));
    expect(index.sorted.length).toBe(sorted.length);
    expect(index.sorted.every((minion, at) => minion === sorted[at])).toBe(true);
    expect(earlier.map(({ id }) => id)).toEqual(earlierIds);
    const prefix = dice.pick(["", "m1", "m11", "m9", "a", "z"]);
    expect(index.startingWith(prefix)).toEqual(sorted.filter(({ id }) => id.startsWith(prefix)));
    const some = sorted.filter(() => dice.chance(0.5));
    const minions = dice.pick([
      sorted,
      sorted,
      some,
      earlier,
      index.startingWith(prefix),
      dice.shuffled(some),
    ]);
    expectPlainResults([1, 2, 3].map(() => dice.pick(TERMS)).join(" or "), minions, index);
  }
});

test("stays right past its limits of values, grains and changes", () => {
  const { fleet, index } = fleetOf(4200, (at) => ({ serial: at }));
  expectPlainResults("G@serial:*9", index.sorted, index);
  const many = Array.from({ length: 40 }, (_, at) => `G@key${at}:a`).join(" or ");
  expectPlainResults(`${many} or G@serial:*9`, index.startingWith("m40"), index);
  for (const minion of fleet.values()) {
    minion.grains = { serial: minion.grains.serial + 1 };
    index.noteChange(minion.id);
  }
  expectPlainResults("G@serial:*9", index.sorted, index);
});

test("reads a grain again only for one minion of each value, and for those that changed", () => {
  let reads = 0;
  const counted = (role: string) => ({
    get role() {
      reads++;
      return role;
    },
  });
  const { fleet, index } = fleetOf(100, (at) => counted(at % 2 ? "web" : "db"));
  const readsFor = (expr: string) => {
    reads = 0;
    compileTarget({ type: "grain", expr }).groupAll(index.sorted, index);
    return reads;
  };
  expect([readsFor("role:web"), readsFor("role:d*")]).toEqual([102, 2]);
  fleet.get("m7").grains = counted("db");
  index.noteChange("m7");
  expect(readsFor("role:web")).toBe(3);
});
