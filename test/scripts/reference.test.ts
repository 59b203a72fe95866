import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { referencePages } from "../../scripts/reference.ts";
import { PACKAGE_ROOT } from "../support/commands.ts";

test("docs/reference is what the definitions give", async () => {
  const pages = await referencePages();
  expect(pages["functions.md"]).toContain("- `test.ping()`");
  expect(pages["states.md"]).toMatch(/- `service\.running\(name, .*\n.*Not supported: `enabled`/);
  expect(pages["runners.md"]).toContain("- `brine-run jobs.outcomes JID");
  for (const [file, text] of Object.entries(pages))
    expect(readFileSync(join(PACKAGE_ROOT, "docs/reference", file), "utf8"), "Run npm run docs").toBe(text);
});
