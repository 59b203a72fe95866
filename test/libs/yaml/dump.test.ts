import fc from "fast-check";
import { expect, it } from "vitest";
import { pythonRepr } from "../../../libs/python/index.ts";
import { dumpYaml, loadYaml, yamlDquote, yamlEncode, yamlSquote } from "../../../libs/yaml/index.ts";
import { arbitraryText, arbitraryValue } from "../python/arbitrary-value.ts";

const RAW_CONTROL = /(?!\n)\p{Cc}/u;

it("lays out collections as Salt does", () => {
  const value = loadYaml("{b: [1, {c: '0644'}], a: {}}");
  expect(dumpYaml(value)).toBe("a: {}\nb:\n- 1\n- {c: '0644'}\n");
  expect(dumpYaml(value, { flowStyle: true })).toBe("{a: {}, b: [1, {c: '0644'}]}\n");
  expect(dumpYaml(value, { flowStyle: false, sortKeys: false })).toBe("b:\n- 1\n- c: '0644'\na: {}\n");
});

it("quotes and folds text as Salt does", () => {
  expect(dumpYaml(["08", "22:22", "2024-01-02", "é\t", 1e17])).toBe(
    `[08, '22:22', '2024-01-02', "é\\t", 1.0e+17]\n`,
  );
  expect(dumpYaml("one two three four", { width: 10 })).toBe("one two three\n  four\n");
});

it("writes what reads back the same, with no raw control character", () => {
  const values = arbitraryValue(fc.oneof(arbitraryText, fc.integer(), fc.constant(null)), fc.uint8Array());
  const options = fc.record({
    flowStyle: fc.constantFrom(null, true, false),
    indent: fc.integer({ min: 2, max: 5 }),
    width: fc.constantFrom(20, 80, -1),
    allowUnicode: fc.boolean(),
  });
  fc.assert(
    fc.property(values, options, (value, chosen) => {
      const text = dumpYaml(value, { ...chosen, sortKeys: false });
      expect(text).not.toMatch(RAW_CONTROL);
      expect(pythonRepr(loadYaml(text))).toBe(pythonRepr(value));
    }),
    { seed: 2, numRuns: 1000 },
  );
});

it("quotes any text for a template", () => {
  fc.assert(
    fc.property(arbitraryText, fc.constantFrom(yamlDquote, yamlSquote, yamlEncode), (text, quote) => {
      expect(quote(text)).not.toMatch(RAW_CONTROL);
      expect(loadYaml(`- - ${quote(text)}`)).toEqual([[text]]);
    }),
    { seed: 3, numRuns: 1000 },
  );
  expect([yamlSquote("it's"), yamlDquote("é"), yamlEncode(null)]).toEqual(["'it''s'", '"\\xE9"', "null"]);
  expect(() => yamlEncode([])).toThrow(/takes a scalar/);
});
