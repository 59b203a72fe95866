import { dirname, join, relative, resolve } from "node:path";
import type { StateContext } from "../../../execution/index.ts";
import { bindArguments } from "../../../execution/index.ts";
import { expandHome, isDirectory, isInside, walk } from "../../../host/files/index.ts";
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
  const kept = new Set<string>();
  for (const keeper of [
    ...(spared.paths ?? []),
    ...excluded,
    ...(await requiredPaths(root, present, context)),
  ]) {
    for (let path = keeper; !kept.has(path); path = dirname(path)) kept.add(path);
  }
  return present.filter((path) => !kept.has(path));
}

/** Those of `paths` whose removal takes the others along. */
export function outermost(paths: readonly string[]): string[] {
  const all = new Set(paths);
  return paths.filter((path) => !all.has(dirname(path)));
}

async function requiredPaths(root: string, present: string[], context: StateContext): Promise<string[]> {
  const found: string[][] = [];
  for (const { module, fun, name, kwargs } of context.requiredStates?.() ?? []) {
    const path = resolve(expandHome(name));
    if (module !== "file") continue;
    if (fun === "recurse") {
      const { named } = bindArguments({ params: treeParams, varkwargs: "others" }, [], kwargs);
      const tree = await servedTree(path, named, context);
      found.push([path, ...tree.files.keys(), ...tree.directories]);
    } else if (path === root || isInside(path, root)) {
      found.push([path], isDirectory(path) ? present.filter((other) => isInside(other, path)) : []);
    }
  }
  return found.flat();
}
