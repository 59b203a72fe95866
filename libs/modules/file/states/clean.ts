import { dirname, join, relative, resolve } from "node:path";
import type { StateContext } from "../../../execution/index.ts";
import { bindArguments } from "../../../execution/index.ts";
import {
  destinationOf,
  expandHome,
  isDirectory,
  isInside,
  routeTo,
  walk,
} from "../../../host/files/index.ts";
import { matching } from "./path-patterns.ts";
import { servedTree, treeParams } from "./served-tree.ts";

/** All under `root` that `clean` removes, parents first. A directory stays if anything in it does. */
export async function findStrays(
  root: string,
  spared: { readonly paths?: readonly string[]; readonly patterns?: readonly string[] },
  context: StateContext,
): Promise<string[]> {
  if (!isDirectory(root)) return [];
  const present = Array.from(walk(root), ({ path }) => path);
  const names = present.map((path) => relative(root, path));
  const excluded = Array.from(matching(names, spared.patterns), (name) => join(root, name));
  const required = await requiredPaths(context);
  // Another state may reach the same entries by another name, and through links that lie here.
  const real = destinationOf(root);
  const here = (paths: readonly string[]) =>
    paths
      .filter((path) => path === real || isInside(path, real))
      .map((path) => join(root, relative(real, path)));
  const whole = new Set([...excluded, ...here(required.trees.map(destinationOf))]);
  for (const path of present) if (whole.has(dirname(path))) whole.add(path);
  const named = [...(spared.paths ?? []), ...required.trees, ...required.entries];
  const kept = new Set<string>();
  for (const keeper of [...whole, ...here(named.flatMap(routeTo))]) {
    for (let path = keeper; !kept.has(path); path = dirname(path)) kept.add(path);
  }
  return present.filter((path) => !kept.has(path));
}

/** Those of `paths` whose removal takes the others along. */
export function outermost(paths: readonly string[]): string[] {
  const all = new Set(paths);
  return paths.filter((path) => !all.has(dirname(path)));
}

/** What this state's requisites manage: `trees` with all that they hold, and single `entries`. */
async function requiredPaths(context: StateContext): Promise<{ trees: string[]; entries: string[] }> {
  const trees: string[] = [];
  const entries: string[][] = [];
  for (const { module, fun, name, kwargs } of context.requiredStates?.() ?? []) {
    const given = module === "git" ? kwargs.get("target") : ["file", "archive"].includes(module) && name;
    if (typeof given !== "string") continue;
    const path = resolve(expandHome(given));
    if (fun === "recurse") {
      const { named } = bindArguments({ params: treeParams, varkwargs: "others" }, [], kwargs);
      const tree = await servedTree(path, named, context);
      entries.push([path, ...tree.files.keys(), ...tree.links.keys(), ...tree.directories]);
    } else trees.push(path);
  }
  return { trees, entries: entries.flat() };
}
