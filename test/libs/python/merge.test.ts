import fc from "fast-check";
import { expect, test } from "vitest";
import { type Dict, deepCopy, fromPlain, mergeDicts, traverse } from "../../../libs/python/index.ts";
import { loadYaml } from "../../../libs/yaml/index.ts";

const dicts = fc
  .dictionary(fc.constantFrom("a", "b", "c"), fc.jsonValue({ maxDepth: 3 }))
  .map((plain) => fromPlain(plain) as Dict);

test("merging changes neither source, and merging the same again changes nothing", () => {
  const property = fc.property(dicts, dicts, fc.boolean(), (earlier, later, mergeLists) => {
    const sources = deepCopy([earlier, later]);
    const once = mergeDicts(earlier, later, "recurse", { mergeLists });
    expect(mergeDicts(once, later, "recurse", { mergeLists })).toEqual(once);
    expect([earlier, later]).toEqual(sources);
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ["ports:80", "http"],
  ["ports:True", "switch"],
  ["ports:1.5", "ratio"],
  ["list:1", "keyed"],
  ["list:2", "third"],
  ["list:9", undefined],
  ["ports:80:0", undefined],
  ["ports:none", null],
])("traverse follows %s", (key, expected) => {
  const data = loadYaml(
    "ports: {80: http, on: switch, 1.5: ratio, none: ~}\nlist: [{1: keyed}, second, third]",
  );
  expect(traverse(data, key)).toBe(expected);
});
