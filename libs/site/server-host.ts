import {
  ExecutionError,
  type Facts,
  type FileSource,
  type Mine,
  type MinionHost,
} from "../execution/index.ts";
import { pythonStr } from "../python/index.ts";
import { fileRootsOf } from "../roots/index.ts";

function refuse(what: string): () => never {
  return () => {
    throw new ExecutionError(`${what} only in a minion's jobs.`);
  };
}

const NO_MINE = refuse("Use saltutil.runner with mine.get here. The mine's own functions work");

/** A host for a site's Python outside any job: in a pillar, a runner or the master's check of a highstate. */
export function serverHost(
  facts: Facts,
  given: { files?: FileSource; mine?: Mine | undefined } = {},
): MinionHost {
  const { id, grains, pillar, opts } = facts;
  return {
    id,
    opts,
    configDir: pythonStr(opts.get("config_dir") ?? "/etc/brine"),
    files: given.files ?? fileRootsOf(opts),
    mine: given.mine ?? { get: NO_MINE, store: NO_MINE, remove: NO_MINE },
    grains: () => grains,
    pillar: async () => pillar,
    reloadGrains: refuse("Grains can be changed"),
    pingMaster: refuse("The master can be pinged"),
    runningJobs: refuse("Running jobs can be listed"),
    signalJob: refuse("A job can be signalled"),
  };
}
