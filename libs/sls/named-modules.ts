import { moduleOf } from "../execution/index.ts";
import { HOST_FILTERS } from "../template/index.ts";

/** Not `salt://`, `salt/minion`, `salt-minion` or `salt:key`, where it can't be the variable. */
const SALT = /\bsalt\b(?!:?\/|[-:]\w)(?:\.(\w+)|\[['"](\w+)(?:\.\w+)?['"]\])?/g;
const FILTER = new RegExp(String.raw`\|\s*(${[...HOST_FILTERS.keys()].join("|")})\b`, "g");

/** The modules whose functions a template can reach: all, unless each use of `salt` spells its module out. */
export function modulesNamedIn(text: string): string[] | "all" {
  const modules = new Set<string>();
  for (const [, attribute, key] of text.matchAll(SALT)) {
    const module = attribute ?? key;
    if (module === undefined || module === "get") return "all";
    modules.add(module);
  }
  for (const [, filter = ""] of text.matchAll(FILTER)) modules.add(moduleOf(HOST_FILTERS.get(filter) ?? ""));
  return [...modules];
}
