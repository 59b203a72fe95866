import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseArguments, splitCompound, typeWord } from "../../../libs/arguments/index.ts";
import { type Dict, dict, parseJson } from "../../../libs/python/index.ts";
import { loadYaml } from "../../../libs/yaml/index.ts";

const recording = parseJson(
  readFileSync(new URL("../../conformance/arguments.json", import.meta.url), "utf8"),
) as Dict;
const cases = (recording.get("cases") as Dict[]).map((recorded) => ({
  argv: recorded.get("argv") as string[],
  expected: { args: recorded.get("args"), kwargs: recorded.get("kwargs") },
}));

describe("parseArguments", () => {
  it.each(cases)("types $argv as Salt does", ({ argv, expected }) => {
    expect(parseArguments(argv)).toEqual(expected);
  });

  it("leaves the named keywords as text", () => {
    expect(parseArguments(["a=1", "b=1"], { noParse: ["a"] }).kwargs).toEqual(dict({ a: "1", b: 1 }));
  });

  it("keeps text that YAML would swallow", () => {
    const words = ["&pa$$word", "echo a: b # note"];
    expect(parseArguments(words).args).toEqual(words);
  });

  it("types plain words as the YAML parser would", () => {
    fc.assert(
      fc.property(fc.stringMatching(/^[0189a/][0189abex./@=+,*-]{0,5}$/), (word) => {
        expect(typeWord(word)).toEqual(loadYaml(word));
      }),
      { seed: 5, numRuns: 1000 },
    );
  });
});

describe("splitCompound", () => {
  const args = (...call: Parameters<typeof splitCompound>) => splitCompound(...call).map((each) => each.args);

  it("gives each function its words", () => {
    expect(splitCompound("a.b,c.d", [",", "x,y", "n=1"])).toEqual([
      { fun: "a.b", args: [], kwargs: dict() },
      { fun: "c.d", args: ["x,y"], kwargs: dict({ n: 1 }) },
    ]);
    expect(args("a.b,c.d", ["1,", "2"])).toEqual([[1], [2]]);
    expect(args("a.b,c.d", [",", "@@", "2"], "@@")).toEqual([[","], [2]]);
    expect(args("a.b", ["1", ",", "2"])).toEqual([[1, ",", 2]]);
  });

  it("refuses counts that differ", () => {
    expect(() => args("a.b,c.d", ["1"])).toThrow(/without defining all arguments/);
    expect(() => args("a.b,c.d", ["1,2,3"])).toThrow(/more arguments than commands/);
    expect(() => args("a.b,", [","])).toThrow(/empty function name/);
  });
});
