import { statSync } from "node:fs";
import { resolve } from "node:path";
import { loadMinionConfig, type MinionConfig, resolveConfigDir } from "../../libs/config/index.ts";
import { isValidName, NAME_RULE } from "../../libs/protocol/fields.ts";
import { type Dict, dict } from "../../libs/python/index.ts";
import { UsageError } from "../errors.ts";
import type { CallChoices } from "./command-line.ts";

/** The minion's config, with what the command line overrides. */
export function configFor(options: CallChoices): MinionConfig {
  const config = loadMinionConfig(resolveConfigDir(options["config-dir"]));
  const { id = config.id, master = config.settings.master, cachedir } = options;
  if (!isValidName(id)) throw new UsageError(`--id takes ${NAME_RULE}.`);
  const opts: Dict = new Map(config.opts).set("id", id).set("__cli", "salt-call");
  if (options.local) opts.set("file_client", "local");
  if (master !== undefined) opts.set("master", master);
  if (cachedir !== undefined) opts.set("cachedir", resolve(cachedir));
  for (const kind of ["file", "pillar"] as const) {
    const roots = folders(`${kind}-root`, options[`${kind}-root`]);
    if (roots.length === 0) continue;
    if (opts.get("file_client") !== "local") throw new UsageError(`--${kind}-root needs --local.`);
    opts.set(`${kind}_roots`, dict({ base: roots }));
  }
  const modules = folders(
    "module-dirs",
    options["module-dirs"].flatMap((list) => list.split(",")),
  );
  if (modules.length > 0) opts.set("module_dirs", [...modules, ...[opts.get("module_dirs") ?? []].flat()]);
  return { ...config, id, opts, settings: { ...config.settings, id, master } };
}

function folders(option: string, paths: readonly string[]): string[] {
  const missing = paths.find((path) => !statSync(path, { throwIfNoEntry: false })?.isDirectory());
  if (missing !== undefined) throw new UsageError(`--${option} names "${missing}", which is not a folder.`);
  return paths.map((path) => resolve(path));
}
