import type { Dict } from "../python/index.ts";
import { SlsCache } from "../sls/index.ts";
import { compile } from "./compile.ts";
import { loadPillarFunctions } from "./functions.ts";
import type { CompileRequest } from "./renderer.ts";
import { PillarTree } from "./tree.ts";
import type { PillarLog } from "./types.ts";

let cache: SlsCache | undefined;

/**
 * Compiles in this process, from the files as they are now.
 * Rejects with an `SlsError` for a fault in the tree, and another `ExecutionError` for one in `config`.
 */
export async function compilePillarHere(
  request: CompileRequest & { config: Dict; log?: PillarLog | undefined },
): Promise<Dict> {
  const { config, log } = request;
  const functions = await loadPillarFunctions();
  cache ??= new SlsCache();
  return compile(request, {
    tree: new PillarTree(config),
    cache,
    functions,
    log,
    warn: (text) => log?.warn(text),
  }).pillar;
}
