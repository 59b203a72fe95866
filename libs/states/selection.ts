import type { Value } from "../python/index.ts";
import { SlsError } from "../sls/index.ts";

import { type Gathered, gatherStates } from "./render/gather.ts";
import type { StateSettings } from "./render/settings.ts";
import type { StateTree } from "./render/state-tree.ts";
import { type Assignments, matchTop } from "./render/top.ts";

/** Which states a job is about. */
export interface Selection {
  /** SLS names and globs. Without them, the top files decide. */
  readonly mods?: readonly string[];
  /** Keeps only these of the SLS names. */
  readonly whitelist?: readonly string[];
  readonly exclude?: readonly Value[];
}

interface Assigned {
  readonly assignments: Assignments;
  readonly errors: string[];
  readonly warnings: string[];
}

interface Source {
  readonly tree: StateTree;
  readonly settings: StateSettings;
}

export async function assignStates(
  { tree, settings }: Source,
  { mods, whitelist }: Selection,
): Promise<Assigned> {
  try {
    const { assignments, warnings } = mods
      ? { assignments: new Map([[settings.saltenv ?? "base", [...mods]]]), warnings: [] }
      : await matchTop(tree, settings);
    for (const [env, names] of whitelist ? assignments : []) {
      assignments.set(
        env,
        names.filter((name) => whitelist?.includes(name)),
      );
    }
    return { assignments, errors: [], warnings };
  } catch (error) {
    if (!(error instanceof SlsError)) throw error;
    return { assignments: new Map(), errors: [`Unable to render top file: ${error.message}`], warnings: [] };
  }
}

export async function renderSelection(source: Source, selection: Selection): Promise<Assigned & Gathered> {
  const assigned = await assignStates(source, selection);
  source.tree.useEnvironments([...assigned.assignments.keys()]);
  const { high, errors } = await gatherStates(
    source.tree,
    assigned.assignments,
    source.settings.state_auto_order,
  );
  high.exclusions.push(...(selection.exclude ?? []));
  return { ...assigned, high, errors: [...assigned.errors, ...errors] };
}
