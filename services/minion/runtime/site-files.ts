import { readdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Dict } from "../../../libs/python/index.ts";

const MODULE_FILE = /^([A-Za-z0-9][\w-]*)\.[cm]?js$/;

/** Module name to file, from the folders of `module_dirs`. An earlier folder wins. */
export async function findSiteFiles(opts: Dict): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  const folders = opts.get("module_dirs");
  for (const folder of Array.isArray(folders) ? folders : [folders]) {
    if (typeof folder !== "string") continue;
    // A folder that can't be read must not take the built-in functions down with it.
    const entries = await readdir(folder).catch(() => []);
    for (const entry of entries.sort()) {
      const name = MODULE_FILE.exec(entry)?.[1];
      if (name && !files.has(name)) files.set(name, join(resolve(folder), entry));
    }
  }
  return files;
}
