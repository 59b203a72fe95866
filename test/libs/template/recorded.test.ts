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
  if (expected !== null) return expect(render(source, setup)).toBe(expected);
  // The recording says only that Salt fails, so a snapshot pins Brine's own cause.
  const { reason } = failureOf(source, setup);
  expect(reason).not.toBe("internal error");
  expect(reason).toMatchSnapshot();
});
