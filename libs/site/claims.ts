import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Dict, pythonStr } from "../python/index.ts";

/** Where a site's code is, and which names it claims. Nothing here runs any of it. */

/** Each kind lies in `_KIND` in the roots, and in the folders of its key. */
const FOLDER_KEYS = {
  modules: "module_dirs",
  states: "states_dirs",
  grains: "grains_dirs",
  pillar: "pillar_dirs",
  runners: "runner_dirs",
  utils: "utils_dirs",
} as const;

export type Kind = keyof typeof FOLDER_KEYS;
export const KINDS = Object.keys(FOLDER_KEYS) as Kind[];

const PYTHON_MODULE = /^([A-Za-z0-9][\w-]*)(?:\/__init__)?\.py$/;
const JAVASCRIPT_MODULE = /^([A-Za-z0-9][\w-]*)\.[cm]?js$/;

/** The module that a path within a kind's folder stands for. */
export function moduleNameOf(kind: Kind, path: string): string | undefined {
  return (PYTHON_MODULE.exec(path) ?? (kind === "modules" ? JAVASCRIPT_MODULE.exec(path) : null))?.[1];
}

export function isPython(path: string): boolean {
  return path.endsWith(".py");
}

/** The names that a Python file spells out for itself, beside that of the file. */
export function virtualNamesIn(code: string): string[] {
  const declared = code.match(/^__virtual(name|_aliases)__\b.*/gm) ?? [];
  const returned = /^def __virtual__\b.*(\r?\n(?!\w).*)*/m.exec(code)?.[0].match(/\breturn\b.*/g) ?? [];
  return [...declared, ...returned].flatMap((line) => line.match(/(?<=["'])\w+(?=["'])/g) ?? []);
}

export function claimsOf(name: string, path: string, localPath: string): string[] {
  return [name, ...(isPython(path) ? virtualNamesIn(readIfAble(localPath)) : [])];
}

/** Loading a file that can't be read says why. */
export function readIfAble(path: string): string {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return "";
  }
}

function foldersIn(opts: Dict, key: string): string[] {
  const folders = opts.get(key);
  if (folders === undefined || folders === null) return [];
  const from = pythonStr(opts.get("config_dir") ?? ".");
  return [folders].flat().map((folder) => resolve(from, pythonStr(folder)));
}

/** The folders on this host whose code comes before that in the roots, best first. */
export function localFolders(opts: Dict, kind: Kind): string[] {
  const inModuleDirs = foldersIn(opts, "module_dirs").flatMap((folder) => [
    join(folder, kind),
    join(folder, `_${kind}`),
  ]);
  return [...inModuleDirs, ...foldersIn(opts, FOLDER_KEYS[kind])];
}

/** Salt copies the roots' code to this folder, so what it holds may be old, and comes last. */
export function extensionFolders(opts: Dict, kind: Kind): string[] {
  return foldersIn(opts, "extension_modules").map((folder) => join(folder, kind));
}

export function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  } catch {
    return false;
  }
}

/** The paths of the modules in a folder. One that can't be read must not take the built-in functions down. */
export function modulePathsIn(folder: string, kind: Kind): string[] {
  try {
    return readdirSync(folder)
      .sort()
      .flatMap((entry) => [entry, `${entry}/__init__.py`])
      .filter((path) => moduleNameOf(kind, path) && isFile(join(folder, path)));
  } catch {
    return [];
  }
}

/** The names that the modules in this host's own folders claim. */
export function localClaims(opts: Dict): string[] {
  return [...localFolders(opts, "modules"), ...extensionFolders(opts, "modules")].flatMap((folder) =>
    modulePathsIn(folder, "modules").flatMap((path) =>
      claimsOf(moduleNameOf("modules", path) ?? "", path, join(folder, path)),
    ),
  );
}

export function digestOf(parts: readonly string[]): string {
  return createHash("sha256").update(parts.join("\0")).digest("hex").slice(0, 16);
}
