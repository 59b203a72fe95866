import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import type { TemplateOptions } from "../../../libs/template/index.ts";
import { failureOf, render } from "./harness.ts";

interface Recording {
  variables: Record<string, unknown>;
  files: Record<string, string>;
  /** The template, Salt's output or `null` for an error, and the options. */
  cases: [string, string | null, TemplateOptions?][];
}

const { variables, files, cases }: Recording = JSON.parse(
  readFileSync(new URL("recorded.json", import.meta.url), "utf8"),
);

test.each(cases)("renders as Salt does: %j", (source, expected, options = {}) => {
  const setup = { variables, files, options };
  // The recording says only that Salt fails, so a snapshot pins Brine's own cause.
  if (expected === null) expect(failureOf(source, setup).reason).toMatchSnapshot();
  else expect(render(source, setup)).toBe(expected);
});
