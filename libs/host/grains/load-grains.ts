import { ExecutionError } from "../../execution/index.ts";
import { type Dict, deepCopy, fromPlain, isDict, isTruthy, mergeInto } from "../../python/index.ts";
import { readGrainsFile } from "./grains-file.ts";
import { hardwareGrains } from "./hardware.ts";
import { networkGrains } from "./network.ts";
import { operatingSystemGrains } from "./operating-system.ts";
import { processGrains } from "./process.ts";

/** The core grains; over them the site's, then the grains file, then the configuration's `grains`. */
export async function loadGrains(
  minion: { id: string; opts: Dict; configDir: string },
  siteGrains?: (core: Dict) => Promise<Dict>,
): Promise<Dict> {
  const { id, opts, configDir } = minion;
  const configured = opts.get("grains") ?? new Map();
  if (!isDict(configured)) throw new ExecutionError("The minion's 'grains' setting must be a mapping.");
  const core = {
    id,
    ...operatingSystemGrains(),
    ...hardwareGrains(),
    ...networkGrains(),
    ...processGrains(id),
  };
  const grains: Dict = new Map();
  for (const [name, value] of Object.entries(core))
    if (value !== undefined) grains.set(name, fromPlain(value));
  grains.set("master", opts.get("master") ?? "salt");
  const strategy = isTruthy(opts.get("grains_deep_merge")) ? "recurse" : "overwrite";
  const site: Dict = (await siteGrains?.(grains)) ?? new Map();
  for (const layer of [deepCopy(site), await readGrainsFile(configDir), deepCopy(configured)])
    mergeInto(grains, layer, strategy);
  return grains;
}
