import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { type Dict, pythonRepr } from "../../../libs/python/index.ts";
import { isEmptyValue, loadYaml, YamlError } from "../../../libs/yaml/index.ts";

function failure(text: string): YamlError {
  try {
    loadYaml(text);
  } catch (error) {
    if (error instanceof YamlError) return error;
    throw error;
  }
  throw new Error("The document was accepted.");
}

describe("loadYaml", () => {
  it.each([
    ["[0644, 08, -010, 0x1F, 1_000, 22:22, -0]", "[644, '08', -8, 31, 1000, 1342, 0]"],
    ["[1.0, 1e3, 1.0e+3, .5, -.inf, 1:30.5]", "[1.0, '1e3', 1000.0, 0.5, -inf, 90.5]"],
    ["[yes, Off, y, ~, None, 2024-03-09]", "[True, False, 'y', None, 'None', '2024-03-09']"],
    ["18446744073709551615", "18446744073709551615"],
    ["{b: 1, 80: x, on: y, __proto__: z}", "{'b': 1, 80: 'x', True: 'y', '__proto__': 'z'}"],
    ["[!!str 1, !!int '2', !!float 3, !!binary aGk=]", "['1', 2, 3.0, b'hi']"],
    ["- &a {x: 1, y: 2}\n- {x: 3, <<: *a}", "[{'x': 1, 'y': 2}, {'y': 2, 'x': 3}]"],
    ["a:\n  b: [1,\n2 # two\n]\n  c: 'x\ny'", "{'a': {'b': [1, 2], 'c': 'x y'}}"],
    ["a: |\n  it's [\n  here\nb: {\n}", "{'a': \"it's [\\nhere\\n\", 'b': {}}"],
    ['a: "x"# note\nb: [tar, -]', "{'a': 'x', 'b': ['tar', '-']}"],
    ["a: &k x\n*k: 1", "{'a': 'x', 'x': 1}"],
    ["a:\n|\n  x\n", "{'a': 'x\\n'}"],
    ["a: |\n  one\n  two", "{'a': 'one\\ntwo'}"],
    ["\ufeffa: |\r\n  x\r\nb: 1\rc: 2", "{'a': 'x\\n', 'b': 1, 'c': 2}"],
    ["# nothing\n", "None"],
  ])("reads %j", (text, expected) => {
    expect(pythonRepr(loadYaml(text))).toBe(expected);
  });

  it.each([
    ["a: 1\nb: 2\na: hunter2", 3, /conflicting ID 'a'/],
    ["1: a\ntrue: hunter2", 2, /duplicate/],
    ["a:\n\tb: hunter2", 2, /tabs/],
    ["a:\n  b: 1\n\tc: hunter2", 3, /tabs/],
    ["```yaml\na: hunter2\n```", 1, /code fence/],
    ["a:\n  b:\xa0hunter2\n  c: 1", 3, /no-break space/],
    ["1.0: a\n1.0: hunter2", 2, /duplicate/],
    ["a: *hunter2", 1, /no anchor/],
    ["a: &hunter2$", 1, /quote it/],
    ["a: !hunter2", 1, /quote it/],
    ["a: !hunter2^", 1, /quote it/],
    ["a: !!int hunter2", 1, /!!int/],
    ["a: {{ hunter2 }}", 1, /can't be a key/],
    ["a: [\n]\nb: hunter2: x", 3, /quote/],
    ["a: &x [*x]", 1, /recursive/],
    ["a: 1\n---\nb: hunter2", 2, /second document/],
  ])("refuses %j without quoting it", (text, line, reason) => {
    const error = failure(text);
    expect(error.line).toBe(line);
    expect(error.reason).toMatch(reason);
    expect(error.message).not.toContain("hunter2");
  });

  it("bounds depth and aliases", () => {
    const chain = (count: number, uses: number) =>
      Array.from({ length: count }, (_, at) => `- &a${at + 1} [${`*a${at},`.repeat(uses)}]`).join("\n");
    expect(failure("[".repeat(100_000)).reason).toMatch(/nested more than/);
    expect(failure(`- &a0 x\n${chain(300, 1)}`).reason).toMatch(/nested more than/);
    expect(failure(`- &a0 x\n${chain(12, 10)}`).reason).toMatch(/aliases expand/);
  });

  it("copies aliased collections, and remembers keys left empty", () => {
    const [first, alias, merged] = loadYaml("- &a\n  e:\n  n: ~\n  l: []\n- *a\n- <<: *a") as [
      Dict,
      Dict,
      Dict,
    ];
    expect(new Set([first.get("l"), alias.get("l"), merged.get("l")]).size).toBe(3);
    for (const dict of [first, alias, merged]) {
      expect(["e", "n", "absent"].map((key) => isEmptyValue(dict, key))).toEqual([true, false, false]);
    }
  });

  it("gives a value or a YamlError for any text", () => {
    const piece = fc.constantFrom(
      ..."[]{}'\"#&*!|>-?:,\\\n\t a0",
      ": ",
      "- ",
      "\n  ",
      "<<",
      "---",
      "0x",
      "!!int ",
    );
    fc.assert(
      fc.property(fc.string({ unit: piece, maxLength: 20 }), (text) => {
        try {
          return loadYaml(text) !== undefined;
        } catch (error) {
          return error instanceof YamlError && error.line <= text.split("\n").length;
        }
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});
