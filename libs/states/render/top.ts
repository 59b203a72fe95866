import { isTruthy } from "../../python/index.ts";
import { parseTop, SlsError, type TopEntry, topEntryMatches } from "../../sls/index.ts";
import { append } from "../compile/references.ts";
import type { StateSettings } from "./settings.ts";
import type { Place, StateTree } from "./state-tree.ts";

/** SLS names and globs, by environment. */
export type Assignments = Map<string, string[]>;

/** What the top files give this minion. Throws an `SlsError` when one of them is faulty. */
export async function matchTop(
  tree: StateTree,
  settings: StateSettings,
): Promise<{ assignments: Assignments; warnings: string[] }> {
  const tops = new Map<string, TopEntry[]>();
  const path = settings.state_top.replace(/^(salt:\/\/|\/)/, "");
  for (const env of await topEnvironments(tree, settings))
    tops.set(env, await readTop(tree, { env, path, sls: "" }));
  const assignments: Assignments = new Map();
  const warnings: string[] = [];
  for (const entry of mergeTops(tops, settings)) {
    if (settings.saltenv !== undefined && entry.env !== settings.saltenv) continue;
    if (!topEntryMatches(entry, tree.facts(), (warning) => warnings.push(warning))) continue;
    assignments.set(entry.env, [...(assignments.get(entry.env) ?? []), ...entry.names]);
    for (const [env, sls] of entry.others) {
      if (typeof sls !== "string") {
        const reason = `'${env}' under the target '${entry.target}' is not supported. Write '- ENVIRONMENT: SLS'`;
        throw new SlsError(entry.file, undefined, reason);
      }
      if ((await tree.files.environments()).includes(env)) append(assignments, env, sls);
      else
        warnings.push(`${entry.file}: the target '${entry.target}' names '${env}', which is no environment.`);
    }
  }
  return { assignments, warnings };
}

async function topEnvironments(tree: StateTree, settings: StateSettings): Promise<Set<string>> {
  const only = settings.saltenv ?? settings.state_top_saltenv;
  if (only !== undefined) return new Set([only]);
  const served = await tree.files.environments();
  if (settings.env_order.length > 0) return new Set(settings.env_order.filter((env) => served.includes(env)));
  return new Set(["base", ...served]);
}

/** The entries of a top file, then those of the files that it includes. */
async function readTop(tree: StateTree, first: Place): Promise<TopEntry[]> {
  const entries: TopEntry[] = [];
  const places = new Map([[first.path, first]]);
  for (const place of places.values()) {
    const data = await tree.renderFile(place);
    if (data === undefined || !isTruthy(data)) continue;
    const top = parseTop(data, place.path);
    entries.push(...top.entries);
    for (const pattern of top.includes) {
      for (const sls of await tree.expand(place.env, pattern)) {
        const included = await tree.findSls(place.env, sls);
        if (included) places.set(included.path, { ...included, sls: "" });
      }
    }
  }
  return entries;
}

/** Applies `top_file_merging_strategy`. The result is grouped by environment, with each target once. */
function mergeTops(tops: Map<string, TopEntry[]>, settings: StateSettings): TopEntry[] {
  const strategy = settings.top_file_merging_strategy;
  const merged = new Map<string, Map<string, TopEntry>>();
  const add = (entry: TopEntry) => {
    const targets = merged.get(entry.env) ?? new Map<string, TopEntry>();
    const earlier = strategy === "merge_all" ? targets.get(entry.target) : undefined;
    merged.set(entry.env, targets.set(entry.target, earlier ? combine(earlier, entry) : entry));
  };
  if (strategy === "merge") tops.get("base")?.forEach(add);
  for (const [env, entries] of tops) {
    if (strategy === "merge_all") entries.forEach(add);
    else if (!merged.has(env)) {
      const fallback =
        strategy === "same" && entries.length === 0 ? tops.get(settings.default_top) : undefined;
      (fallback ?? entries).filter((entry) => entry.env === env).forEach(add);
    }
  }
  return [...merged.values()].flatMap((targets) => [...targets.values()]);
}

function combine(earlier: TopEntry, later: TopEntry): TopEntry {
  return {
    ...later,
    type: later.type === "compound" ? earlier.type : later.type,
    names: [...new Set([...earlier.names, ...later.names])],
    others: [...earlier.others, ...later.others],
  };
}
