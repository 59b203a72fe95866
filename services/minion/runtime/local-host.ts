import type { FileSource, Mine, MinionHost } from "../../../libs/execution/index.ts";
import { loadGrains } from "../../../libs/host/grains/index.ts";
import type { Dict } from "../../../libs/python/index.ts";
import { loadSiteGrains } from "../../../libs/site/index.ts";
import { localMine } from "./local-mine.ts";

interface LocalHostOptions {
  readonly id: string;
  /** Must hold an absolute `cachedir`. */
  readonly opts: Dict;
  readonly configDir: string;
  readonly files: FileSource;
  /** The pillar, or what compiles it. A compiled one is kept until the grains are read again. */
  readonly pillar: Dict | ((options: { grains: Dict; pillarenv?: string; mine: Mine }) => Promise<Dict>);
}

/** A minion with no master. */
export async function createLocalHost(options: LocalHostOptions): Promise<MinionHost> {
  const { id, opts, configDir, files, pillar } = options;
  let grains: Dict = new Map();
  const compiled = new Map<string | undefined, Promise<Dict>>();
  const host: MinionHost = {
    id,
    opts,
    configDir,
    files,
    mine: localMine(() => host),
    grains: () => grains,
    async reloadGrains() {
      grains = await loadGrains(options, (core) => loadSiteGrains(host, core));
      compiled.clear();
    },
    async pillar({ pillarenv } = {}) {
      if (typeof pillar !== "function") return pillar;
      // A target that the pillar gives the mine can't wait for that pillar.
      const mine = localMine(() => ({ ...host, pillar: async () => new Map() }));
      const result = compiled.get(pillarenv) ?? pillar({ grains, pillarenv, mine });
      compiled.set(pillarenv, result);
      return result;
    },
    pingMaster: async () => undefined,
    runningJobs: async () => [],
    signalJob: async () => undefined,
  };
  await host.reloadGrains();
  return host;
}
