import type { Dict } from "../python/index.ts";
import { SlsCache } from "../sls/index.ts";
import { compile } from "./compile.ts";
import type { CompileRequest } from "./renderer.ts";
import { PillarTree } from "./tree.ts";
import type { PillarLog } from "./types.ts";

let cache: SlsCache | undefined;

/**
 * Compiles in this process, from the files as they are now.
 * Throws an `SlsError` for a fault in the tree, and another `ExecutionError` for one in `config`.
 */
export function compilePillarSync(
  request: CompileRequest & { config: Dict; log?: PillarLog | undefined },
): Dict {
  const { config, log } = request;
  cache ??= new SlsCache();
  return compile(request, { tree: new PillarTree(config), cache, log, warn: (text) => log?.warn(text) })
    .pillar;
}
