import { type Dict, deepCopy, isDict, traverse } from "../python/index.ts";
import { decryptValue } from "../sls/index.ts";
import { assignmentsOf } from "./assignments.ts";
import { type Contribution, layersOf } from "./environment.ts";
import { finished, mergeLayer } from "./layers.ts";
import { type CompileContext, type CompileRequest, MinionRenderer, placed } from "./renderer.ts";

export interface Compiled {
  readonly pillar: Dict;
  /** Every file that entered the pillar, in order. */
  readonly trace: readonly Contribution[];
}

/** Rejects with an `SlsError`: no minion gets part of a pillar. */
export async function compile(request: CompileRequest, context: CompileContext): Promise<Compiled> {
  const { settings } = context.tree;
  try {
    const renderer = new MinionRenderer(request, context);
    const configured = settings.opts.get("pillar");
    const merged: Dict = isDict(configured) ? deepCopy(configured) : new Map();
    const before = await mergeFirstSources(merged, renderer);
    const layers = await layersOf(renderer);
    for (const layer of layers) mergeLayer(merged, layer.data, settings);
    const after = settings.externalFirst ? [] : await mergeSources(merged, renderer);
    if (settings.addsOpts) merged.set("master", settings.opts);
    const pillar = finished(merged, settings.topFile);
    const trace = [...before, ...layers.flatMap((layer) => layer.contributions), ...after];
    for (const keys of settings.encrypted) decryptAt(keys, { pillar, trace }, context);
    return { pillar, trace };
  } catch (error) {
    throw placed(settings.topFile, error);
  }
}

/** Each environment with the SLS names that the top files give the minion there. */
export async function showTop(request: CompileRequest, context: CompileContext): Promise<Dict> {
  try {
    const renderer = new MinionRenderer(request, context);
    await mergeFirstSources(new Map(), renderer);
    const assignments = await assignmentsOf(renderer);
    return new Map(assignments.map(({ env, names }) => [env, [...names.keys()]]));
  } catch (error) {
    throw placed(context.tree.settings.topFile, error);
  }
}

async function mergeSources(merged: Dict, renderer: MinionRenderer): Promise<Contribution[]> {
  if (renderer.context.tree.settings.external.length === 0) return [];
  return (await import("./external/index.ts")).mergeExternal(merged, renderer);
}

/** Under `ext_pillar_first`, the top files and templates see what the sources give. */
async function mergeFirstSources(merged: Dict, renderer: MinionRenderer): Promise<Contribution[]> {
  const { externalFirst, topFile } = renderer.context.tree.settings;
  if (!externalFirst) return [];
  const trace = await mergeSources(merged, renderer);
  renderer.showPillar(finished(merged, topFile));
  return trace;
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
