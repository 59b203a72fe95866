import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { masterSettings } from "../../../libs/config/master-config.ts";
import { minionSettings } from "../../../libs/config/minion-config.ts";
import { PACKAGE_ROOT } from "../../support/commands.ts";

const rows = readFileSync(join(PACKAGE_ROOT, "docs", "configuration.md"), "utf8")
  .split("\n")
  .map((line) => line.split("|"));

test.for(Object.entries({ ...masterSettings, ...minionSettings }))(
  "docs/configuration.md has %s, with its default",
  ([key, schema]) => {
    const row = rows.find(([, keys]) => keys?.includes(`\`${key}\``));
    expect(row?.[2]).toContain(String(schema.default ?? ""));
  },
);
