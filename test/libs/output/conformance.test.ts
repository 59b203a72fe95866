import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { formatOutput, type OutputOptions } from "../../../libs/output/index.ts";

const { cases }: { cases: { outputter: string; data: unknown; options?: OutputOptions; text: string }[] } =
  JSON.parse(readFileSync(new URL("../../conformance/output.json", import.meta.url), "utf8"));

test.each(cases)("case %#: $outputter prints what Salt printed", ({ outputter, data, options, text }) => {
  expect(formatOutput(data, outputter, options)).toBe(text);
});
