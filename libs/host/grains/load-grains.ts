import { ExecutionError } from "../../execution/index.ts";
import { type Dict, deepCopy, fromPlain, isDict, isTruthy, mergeInto } from "../../python/index.ts";
import { readGrainsFile } from "./grains-file.ts";
import { hardwareGrains } from "./hardware.ts";
import { networkGrains } from "./network.ts";
import { operatingSystemGrains } from "./operating-system.ts";
import { processGrains, serverId } from "./process.ts";

let sharedGrains: Dict | undefined;

function machineGrains(): Dict {
  const read = { ...operatingSystemGrains(), ...hardwareGrains(), ...networkGrains(), ...processGrains() };
  const grains: Dict = new Map();
  for (const [name, value] of Object.entries(read))
    if (value !== undefined) grains.set(name, fromPlain(value));
  return grains;
}

/** For a process that holds many minions: the machine is looked at once, and they share the values. */
export function shareMachineGrains(): void {
  sharedGrains = machineGrains();
}

/** The core grains; over them the site's, then the grains file, then the configuration's `grains`. */
export async function loadGrains(
  minion: { id: string; opts: Dict; configDir: string },
  siteGrains?: (core: Dict) => Promise<Dict>,
): Promise<Dict> {
  const { id, opts, configDir } = minion;
  const configured = opts.get("grains") ?? new Map();
  if (!isDict(configured)) throw new ExecutionError("The minion's 'grains' setting must be a mapping.");
  const isDeep = isTruthy(opts.get("grains_deep_merge"));
  // A deep merge changes the values in place.
  const grains: Dict = new Map([["id", id], ...((!isDeep && sharedGrains) || machineGrains())]);
  grains.set("server_id", serverId(id));
  grains.set("master", opts.get("master") ?? "salt");
  const site: Dict = (await siteGrains?.(grains)) ?? new Map();
  for (const layer of [deepCopy(site), await readGrainsFile(configDir), deepCopy(configured)])
    mergeInto(grains, layer, isDeep ? "recurse" : "overwrite");
  return grains;
}
