import { type Dict, deepCopy, isDict, traverse } from "../python/index.ts";
import { decryptValue } from "../sls/index.ts";
import { assignmentsOf } from "./assignments.ts";
import { type Contribution, EnvironmentLoader } from "./environment.ts";
import { finished, mergeLayer } from "./layers.ts";
import { type CompileContext, type CompileRequest, MinionRenderer, placed } from "./renderer.ts";

export interface Compiled {
  readonly pillar: Dict;
  /** Every file that entered the pillar, in order. */
  readonly trace: readonly Contribution[];
}

/** Throws an `SlsError`: no minion gets part of a pillar. */
export function compile(request: CompileRequest, context: CompileContext): Compiled {
  const { settings } = context.tree;
  try {
    const renderer = new MinionRenderer(request, context);
    const layers = assignmentsOf(renderer).flatMap((assignment) =>
      new EnvironmentLoader(renderer, assignment).layers(),
    );
    const configured = settings.opts.get("pillar");
    const merged: Dict = isDict(configured) ? deepCopy(configured) : new Map();
    for (const layer of layers) mergeLayer(merged, layer.data, settings);
    if (settings.addsOpts) merged.set("master", settings.opts);
    const pillar = finished(merged, settings.topFile);
    const trace = layers.flatMap((layer) => layer.contributions);
    for (const keys of settings.encrypted) decryptAt(keys, { pillar, trace }, context);
    return { pillar, trace };
  } catch (error) {
    throw placed(settings.topFile, error);
  }
}

/** Each environment with the SLS names that the top files give the minion there. */
export function showTop(request: CompileRequest, context: CompileContext): Dict {
  try {
    const assignments = assignmentsOf(new MinionRenderer(request, context));
    return new Map(assignments.map(({ env, names }) => [env, [...names.keys()]]));
  } catch (error) {
    throw placed(context.tree.settings.topFile, error);
  }
}

function decryptAt(
  keys: readonly string[],
  { pillar, trace }: Compiled,
  { tree, cache }: CompileContext,
): void {
  const parent = traverse(pillar, keys.slice(0, -1));
  const key = keys.at(-1) ?? "";
  if (!isDict(parent) || !parent.has(key)) return;
  try {
    parent.set(key, decryptValue(parent.get(key) ?? null, tree.settings.render.gpg, cache.gpg));
  } catch (error) {
    const source = trace.findLast((part) => traverse(part.data, [...keys]) !== undefined);
    throw placed(source?.file ?? tree.settings.topFile, error);
  }
}
