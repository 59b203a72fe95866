import { parseTop, type TopEntry, topEntryMatches } from "../sls/index.ts";
import type { MinionRenderer } from "./renderer.ts";

/** What the top files give a minion in one environment. */
export interface Assignment {
  readonly env: string;
  /** Each SLS name or glob, in order, with the top file that names it. */
  readonly names: Map<string, string>;
  /** Names that may be missing. As in Salt, any target of the environment can put one here. */
  readonly optional: Set<string>;
}

export async function assignmentsOf(renderer: MinionRenderer): Promise<Assignment[]> {
  const entries: TopEntry[][] = [];
  for (const env of topEnvironments(renderer)) entries.push(await readTops(renderer, env));
  const byEnv = new Map<string, { targets: Map<string, TopEntry>; optional: Set<string> }>();
  for (const entry of entries.flat()) {
    if (renderer.pillarenv && entry.env !== renderer.pillarenv) continue;
    const section = byEnv.get(entry.env) ?? { targets: new Map(), optional: new Set() };
    byEnv.set(entry.env, section);
    // A target repeated in a later top file replaces the earlier one, and keeps its place.
    section.targets.set(entry.target, entry);
    if (entry.ignoreMissing) for (const name of entry.names) section.optional.add(name);
  }
  const { warn } = renderer.context;
  const assignments: Assignment[] = [];
  for (const [env, { targets, optional }] of byEnv) {
    const matching = [...targets.values()]
      .filter((entry) => topEntryMatches(entry, renderer.facts, warn))
      .sort((left, right) => left.order - right.order);
    const names = new Map<string, string>();
    for (const entry of matching) {
      for (const name of entry.names) if (!names.has(name)) names.set(name, entry.file);
      for (const [key] of entry.others) {
        warn(
          `${entry.file}: '${key}' under the target '${entry.target}' means nothing in a pillar top file.`,
        );
      }
    }
    if (matching.length > 0) assignments.push({ env, names, optional });
  }
  return assignments;
}

/** The environments whose top files count. */
function topEnvironments({ pillarenv, context }: MinionRenderer): string[] {
  const { roots, settings } = context.tree;
  if (pillarenv) {
    if (!roots.serves(pillarenv)) context.warn(`The pillarenv '${pillarenv}' is not in pillar_roots.`);
    return [pillarenv];
  }
  const main = settings.saltenv ?? "base";
  return settings.strategy === "none" ? [main] : [...new Set(["base", ...roots.environmentsSync(), main])];
}

async function readTops(renderer: MinionRenderer, env: string): Promise<TopEntry[]> {
  const { topFile } = renderer.context.tree.settings;
  const first = renderer.read(env, topFile, topFile);
  const files = first ? [first] : [];
  const entries: TopEntry[] = [];
  // The loop also visits the files that it appends.
  for (const file of files) {
    const top = parseTop(await renderer.render(file, env, ""), file.path);
    for (const entry of top.entries) entries.push(entry);
    for (const name of top.includes) {
      const included = renderer.findSls(env, name, file.path);
      if (!included) renderer.context.warn(`${file.path}: the included top file '${name}' does not exist.`);
      else if (!files.some((known) => known.path === included.path)) files.push(included);
    }
  }
  return entries;
}
