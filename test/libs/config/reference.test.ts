import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { masterSettings } from "../../../libs/config/master-config.ts";
import { loadMinionConfig, minionSettings } from "../../../libs/config/minion-config.ts";
import { PACKAGE_ROOT } from "../../support/commands.ts";
import { ScratchFolder } from "../../support/scratch-folder.ts";

/** Each key's cell under "Default". */
const documented = new Map(
  readFileSync(join(PACKAGE_ROOT, "docs", "configuration.md"), "utf8")
    .split("\n")
    .filter((line) => line.startsWith("| `"))
    .flatMap((line) => {
      const [, keys = "", cell = ""] = line.split("|");
      return Array.from(keys.matchAll(/`(\w+)`/g), ([, key]) => [key, cell.trim()]);
    }),
);

/** What the manual says of the keys whose schema has no default. */
const WHEN_UNSET = {
  root_dir: "`/` for `/etc/brine`, else the config folder",
  pki_dir: "`pki/master` or `pki/minion` in the config folder",
  cachedir: "`/var/cache/brine/minion`",
  output: "the function's own",
  postgres: "the embedded database",
  mine_get: "all may read all",
  reactor: "none",
  secret_keys: "[a list of globs](secrets.md#what-is-secret)",
  master_metrics_port: "off",
  jobcache_metrics_port: "off",
  id: "the file `minion_id`, else the host's name",
  master: "the join file's brokers",
  master_port: "the join file's",
  master_finger: "none",
  start_event_grains: "none",
  retry_dns_count: "no limit",
  module_dirs: "none",
  python_timeout: "20 for imports, grains, pillar and checks; else none",
};

test.for(Object.entries({ ...masterSettings, ...minionSettings }))(
  "docs/configuration.md has %s, with its default",
  ([key, { default: value }]) => {
    const literal = typeof value === "number" ? String(value) : `\`${value}\``;
    expect(documented.get(key) ?? "no row").toBe(value === undefined ? WHEN_UNSET[key] : literal);
  },
);

test("the defaults that depend on the host are as documented", () => {
  const folder = new ScratchFolder();
  onTestFinished(() => folder.remove());
  folder.write("minion", "");
  const config = loadMinionConfig(folder.dir);
  expect(config).toMatchObject({ id: hostname(), rootDir: folder.dir, pkiDir: folder.path("pki/minion") });
  expect(config.opts.get("cachedir")).toBe(folder.path("var/cache/brine/minion"));
  folder.write("minion_id", "web01\n");
  expect(loadMinionConfig(folder.dir).id).toBe("web01");
});
