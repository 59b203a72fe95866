import fc from "fast-check";
import { expect, it } from "vitest";
import { dumpJson, parseJson, pythonRepr, type Value } from "../../../libs/python/index.ts";
import { arbitraryText, arbitraryValue } from "./arbitrary-value.ts";

it("keeps order, whole floats, big integers and __proto__", () => {
  const text = '{"b": 1.0, "2": 18446744073709551615, "__proto__": [NaN, -Infinity, "\\u00e9"]}';
  expect(dumpJson(parseJson(text))).toBe(text);
});

it("takes Python's options", () => {
  const value = new Map<Value, Value>([
    [10, ["é"]],
    [9, []],
  ]);
  expect(dumpJson(value, { indent: 1, sortKeys: true })).toBe('{\n "9": [],\n "10": [\n  "\\u00e9"\n ]\n}');
  expect(dumpJson(value, { separators: [",", ":"], ensureAscii: false })).toBe('{"10":["é"],"9":[]}');
});

it("writes what JSON can't hold as text", () => {
  expect(dumpJson([Number.NaN, Uint8Array.of(104, 255)], { strict: true })).toBe('["NaN", "h\\ufffd"]');
});

it.each([
  ['{\n"a": 1,\n}', /line 3, column 1: expected a key/],
  ['["a\nb"]', /line 1, column 2: this string/],
  ["[1] 2", /expected the end/],
  ["", /expected a value/],
  ["[".repeat(2000), /nested more than/],
])("says where text stops being JSON (%#)", (text, message) => {
  expect(() => parseJson(text)).toThrow(message);
});

it("reads back what it writes", () => {
  fc.assert(
    fc.property(
      arbitraryValue(arbitraryText),
      fc.constantFrom(null, 2),
      fc.boolean(),
      (value, indent, ensureAscii) => {
        expect(pythonRepr(parseJson(dumpJson(value, { indent, ensureAscii })))).toBe(pythonRepr(value));
        expect(() => JSON.parse(dumpJson(value, { strict: true }))).not.toThrow();
      },
    ),
    { seed: 4, numRuns: 500 },
  );
});
