import fc from "fast-check";
import { load } from "js-yaml";
import { expect, test } from "vitest";
import {
  formatOutput,
  OUTPUTTERS,
  printable,
  printableLine,
  STATE_OUTPUT_MODES,
} from "../../../libs/output/index.ts";
import { WholeFloat } from "../../../libs/python/index.ts";

const RUNS = { seed: 20_240_611, numRuns: 60 };
const CONTROL = /(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/u;
const hostile = fc.string({
  unit: fc.constantFrom(..."\x1b\r\n\x07\b\0\x7f\x85\x9b\u202e\u2066[2Ja é"),
  minLength: 1,
});

function shapesHolding(text: string): unknown[] {
  const fields = ["comment", "start_time", "duration", "name", "__sls__"].map((field) => [field, text]);
  const state = {
    ...Object.fromEntries(fields),
    result: false,
    warnings: [text],
    changes: { [text]: text },
    data: [text],
  };
  return [
    text,
    { [text]: text, bytes: Buffer.from(text) },
    { [text]: [text, { [text]: text }], rows: [{ [text]: text }] },
    { minions: [text], minions_pre: { [text]: text } },
    { [text]: { [[text, text, `${text}n`, text].join("_|-")]: state } },
  ];
}

test.each(OUTPUTTERS)("no control character gets through %s", (outputter) => {
  const options = fc.record({
    state_output: fc.constantFrom(...STATE_OUTPUT_MODES),
    state_tabular: fc.boolean(),
  });
  fc.assert(
    fc.property(hostile, options, (text, chosen) => {
      for (const data of shapesHolding(text))
        expect(formatOutput(data, outputter, chosen)).not.toMatch(CONTROL);
    }),
    RUNS,
  );
});

test("JSON and YAML escape, and so lose nothing", () => {
  fc.assert(
    fc.property(hostile, (text) => {
      const data = { [text]: [text] };
      expect(JSON.parse(formatOutput(data, "json"))).toEqual(data);
      expect(load(formatOutput(data, "yaml"))).toEqual(data);
    }),
    RUNS,
  );
});

test("replacement is visible, and a key can't forge a line", () => {
  expect(printable("a\x1b[2J\rb\r\n\tc")).toBe("a?[2J?b\n\tc");
  expect(printableLine("a\nb")).toBe("a?b");
  expect(formatOutput({ "a\nweb2": 1 }, "nested")).toBe("a?web2:\n    1");
});

test("values that JSON lacks are shown", () => {
  const data = { a: [2n ** 64n, Number.NaN, new WholeFloat(2), Buffer.from("é"), Buffer.from([0xff])] };
  expect(formatOutput(data, "nested")).toBe(
    "a:\n    - 18446744073709551616\n    - nan\n    - 2.0\n    - é\n    - b'\\xff'",
  );
  expect(formatOutput(data, "json", { output_indent: -1 })).toBe(
    '{"a": [18446744073709551616, "NaN", 2.0, "é", "\ufffd"]}',
  );
});

test.each(["nested", "json", "yaml", "txt", "highstate"])(
  "%s prints huge and deep returns whole",
  (outputter) => {
    let deep: unknown = "bottom";
    for (let level = 0; level < 1000; level++) deep = level % 2 ? [deep] : { key: deep };
    expect(formatOutput({ web1: deep }, outputter)).toContain("bottom");
    expect(formatOutput({ web1: "x".repeat(20_000_000) }, outputter).length).toBeGreaterThan(20_000_000);
  },
);
