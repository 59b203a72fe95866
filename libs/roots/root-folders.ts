import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Dict, globMatches, isDict, pythonStr, type Value } from "../python/index.ts";
import { RootsError, unlessAbsent } from "./errors.ts";

/** Folders by environment, as in `file_roots` and `pillar_roots`. */
export type RootFolders = Readonly<Record<string, readonly string[]>>;

/** As an environment, it serves any that isn't listed. In a folder, it stands for the environment's name. */
export const ANY_ENVIRONMENT = "__env__";

/** Checks the value of the configuration key `setting`, such as `file_roots`. */
export function readRootFolders(value: Value | undefined, setting: string): RootFolders {
  if (value === undefined || value === null) return {};
  const problem = `${setting} must map each environment to a list of folders, as in "base: [/srv/tree]".`;
  if (!isDict(value)) throw new RootsError(problem);
  return Object.fromEntries(
    Array.from(value, ([env, listed]) => {
      const folders = Array.isArray(listed) ? listed : listed === null ? [] : [listed];
      if (!folders.every((folder) => typeof folder === "string")) throw new RootsError(problem);
      if (folders.includes("")) throw new RootsError(problem);
      return [pythonStr(env), folders];
    }),
  );
}

/** The folders that a root with wildcards names now, sorted. A plain root names itself. */
export function expandRoot(root: string): string[] {
  if (!hasWildcard(root)) return [resolve(root)];
  let folders = ["/"];
  for (const part of resolve(root).split("/")) {
    folders = folders.flatMap((folder) => namesMatching(folder, part).map((name) => join(folder, name)));
  }
  return folders;
}

export interface ConfiguredRoot {
  readonly setting: "file_roots" | "pillar_roots";
  /** As it is written. */
  readonly root: string;
  /** Those that it names now, and that exist. */
  readonly folders: readonly string[];
}

export function configuredRoots(opts: Dict): ConfiguredRoot[] {
  return (["file_roots", "pillar_roots"] as const).flatMap((setting) =>
    Array.from(new Set(Object.values(readRootFolders(opts.get(setting), setting)).flat()), (root) => ({
      setting,
      root,
      folders: expandRoot(root.replaceAll(ANY_ENVIRONMENT, "*")).filter((folder) => existsSync(folder)),
    })),
  );
}

function hasWildcard(text: string): boolean {
  return /[*?[]/.test(text);
}

function namesMatching(folder: string, pattern: string): string[] {
  if (!hasWildcard(pattern)) return [pattern];
  return (unlessAbsent(folder, () => readdirSync(folder)) ?? [])
    .filter((name) => (pattern.startsWith(".") || !name.startsWith(".")) && globMatches(pattern, name))
    .sort();
}
