import { posix } from "node:path";
import type { Value } from "../python/index.ts";
import { globMatches } from "../python/index.ts";

/** Where the SLS may be, best first: `a.b` is `a/b.sls`, or else `a/b/init.sls`. */
export function slsPaths(name: string): [string, string] {
  // A name that climbs keeps its dots, so that the roots refuse it for what it is.
  const stem = /(^|\/)\.\.\//.test(name) ? name : name.replaceAll(".", "/").replace(/\/+/g, "/");
  const bare = stem.replace(/\/$/, "");
  return [`${bare}.sls`, `${bare}/init.sls`];
}

/** The sorted SLS names among a tree's file paths. */
export function slsNames(files: readonly string[]): string[] {
  const names = files
    .filter((path) => path.endsWith(".sls"))
    .map((path) => path.replace(/(\/init)?\.sls$/, "").replaceAll("/", "."));
  return [...new Set(names)].sort();
}

/** The names that a glob such as `users.*` selects. A plain name gives itself, without a listing. */
export function expandSlsPattern(pattern: string, available: () => readonly string[]): string[] {
  return /[*?[]/.test(pattern) ? available().filter((name) => globMatches(pattern, name)) : [pattern];
}

/**
 * Makes an included name absolute: one leading dot is the folder of the including file at `path`, and
 * each further dot its parent. Gives `undefined` when that climbs above the root.
 */
export function resolveRelativeSls(name: string, path: string): string | undefined {
  const rest = name.replace(/^\.+/, "");
  if (rest === name) return name;
  const folders = path.split("/").slice(0, -1);
  const depth = folders.length - (name.length - rest.length - 1);
  if (depth < 0) return undefined;
  return [...folders.slice(0, depth), rest].filter((part) => part !== "").join(".");
}

/** As `resolveRelativeSls`, for states. There Salt goes by the including file's name, which keeps any slashes. */
export function resolveIncludedSls(name: string, from: { sls: string; path: string }): string | undefined {
  const rest = name.replace(/^\.+/, "");
  if (rest === name) return name;
  const parts = [...from.sls.split("."), ...(from.path.endsWith("/init.sls") ? ["init"] : [])];
  const depth = parts.length - (name.length - rest.length);
  return depth < 0 ? undefined : [...parts.slice(0, depth), rest].filter((part) => part !== "").join(".");
}

/** Adds the variables that tell a template where it is. A top file has the `sls` name `""`. */
export function slsVariables(
  file: { path: string; sls: string; saltenv: string; localPath?: string },
  variables = new Map<string, Value>(),
): Map<string, Value> {
  const folder = posix.dirname(file.path);
  const slspath = folder === "." ? "" : folder;
  const joinedBy = (mark: string) => (slspath.includes("/") ? slspath.replaceAll("/", mark) : slspath);
  return variables
    .set("saltenv", file.saltenv)
    .set("sls", file.sls)
    .set("slspath", slspath)
    .set("sls_path", joinedBy("_"))
    .set("slsdotpath", joinedBy("."))
    .set("slscolonpath", joinedBy(":"))
    .set("tplpath", file.localPath ?? file.path)
    .set("tplfile", file.path)
    .set("tpldir", folder)
    .set("tpldot", joinedBy("."));
}
