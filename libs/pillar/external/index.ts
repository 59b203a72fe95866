import { ExecutionError } from "../../execution/index.ts";
import { type Dict, isDict, isTruthy, typeName } from "../../python/index.ts";
import { SlsError } from "../../sls/index.ts";
import type { Contribution } from "../environment.ts";
import { finished, mergeLayer } from "../layers.ts";
import { type MinionRenderer, placed } from "../renderer.ts";
import type { ExternalSource } from "../settings.ts";
import { withoutValuesOf } from "../site.ts";
import { cmdJson, cmdYaml } from "./commands.ts";
import { fileTree } from "./file-tree.ts";
import { git } from "./git.ts";
import type { Source } from "./source.ts";

const SOURCES = new Map<string, Source>([
  ["cmd_json", cmdJson],
  ["cmd_yaml", cmdYaml],
  ["file_tree", fileTree],
  ["git", git],
]);

/** Lays each source of `ext_pillar` over `merged`, in place. Any fault of one is an `SlsError`. */
export async function mergeExternal(merged: Dict, renderer: MinionRenderer): Promise<Contribution[]> {
  const { settings } = renderer.context.tree;
  const trace: Contribution[] = [];
  for (const source of settings.external) {
    const file = `ext_pillar ${source.name}`;
    try {
      for (const { data, contributions } of await ask(source, merged, renderer)) {
        if (!isTruthy(data)) continue;
        if (!isDict(data)) throw new ExecutionError(`it must give a mapping, but gives a ${typeName(data)}`);
        mergeLayer(merged, data, settings);
        const own = [{ env: renderer.pillarenv ?? "base", file, namedBy: "master", data }];
        trace.push(...(contributions?.map((part) => ({ ...part, file: `${file}: ${part.file}` })) ?? own));
      }
    } catch (error) {
      // A file of the source's own is not in pillar_roots.
      throw error instanceof SlsError
        ? new SlsError(file, undefined, error.message)
        : placed(file, withoutValuesOf(merged, error));
    }
  }
  return trace;
}

async function ask(
  { name, args, kwargs }: ExternalSource,
  merged: Dict,
  renderer: MinionRenderer,
): ReturnType<Source> {
  const { context } = renderer.site;
  const builtin = SOURCES.get(name);
  const full = `${name}.ext_pillar`;
  const found = await context.site.lookUp("pillar", full, builtin !== undefined);
  if (found && "file" in found) {
    const call = { args: [context.id, finished(merged, "ext_pillar"), ...args], kwargs };
    const answer = await (await context.site.python()).call(found, call, context);
    const [data = null, changed] = Array.isArray(answer) ? answer : [];
    merged.clear();
    if (isDict(changed)) for (const entry of changed) merged.set(...entry);
    return [{ data }];
  }
  if (builtin && !found) return builtin(args, kwargs, renderer);
  const known = [...SOURCES.keys()].join(", ");
  throw new ExecutionError(
    context.site.whyAbsent("pillar", full) ??
      `there is no such source. Brine offers ${known}, and the site's Python in _pillar`,
  );
}
