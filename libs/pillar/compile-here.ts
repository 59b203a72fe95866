import type { Mine } from "../execution/index.ts";
import type { Dict } from "../python/index.ts";
import { Interpreter } from "../site/index.ts";
import { SlsCache } from "../sls/index.ts";
import { compile } from "./compile.ts";
import { loadPillarFunctions } from "./functions.ts";
import type { CompileRequest } from "./renderer.ts";
import { siteModulesOf } from "./site.ts";
import { PillarTree } from "./tree.ts";
import type { PillarLog } from "./types.ts";

let cache: SlsCache | undefined;

/**
 * Compiles in this process, from the files as they are now.
 * Rejects with an `SlsError` for a fault in the tree, and another `ExecutionError` for one in `config`.
 */
export async function compilePillarHere(
  request: CompileRequest & { config: Dict; log?: PillarLog | undefined; mine?: Mine },
): Promise<Dict> {
  const { config, log, mine } = request;
  const functions = await loadPillarFunctions();
  cache ??= new SlsCache();
  const tree = new PillarTree(config);
  const site = { interpreter: new Interpreter(), modules: await siteModulesOf(config), mine };
  try {
    return (await compile(request, { tree, cache, functions, site, log, warn: (text) => log?.warn(text) }))
      .pillar;
  } finally {
    site.interpreter.close();
  }
}
