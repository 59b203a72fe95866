import { SerialQueue } from "../../../libs/async/index.ts";
import { grainsDigest, MAX_MESSAGE_BYTES } from "../../../libs/bus/index.ts";
import { dutyPaths, type MinionConfig } from "../../../libs/config/index.ts";
import {
  choosePillarenv,
  type Environments,
  ExecutionError,
  environmentsIn,
  type HostEvent,
  type Mine,
  type MinionHost,
  type PillarChoice,
  type RunningJob,
  type SiteSummary,
} from "../../../libs/execution/index.ts";
import { stampOfPaths } from "../../../libs/fingerprint/index.ts";
import { grainsFilePath, loadGrains } from "../../../libs/host/grains/index.ts";
import { fetchPillar, readClock, readSharedSettings } from "../../../libs/protocol/index.ts";
import type { Dict } from "../../../libs/python/index.ts";
import type { Uplink } from "../link/uplink.ts";
import { readRefusals } from "../store/refused-duties.ts";
import type { MinionSecrets } from "../store/secrets.ts";
import { type AskMaster, askerOver, FAIL_FAST, oversizeOf, recordFacts } from "./ask-master.ts";
import type { EventOutbox } from "./event-outbox.ts";
import { RemoteFiles } from "./remote-files.ts";
import { remoteMine } from "./remote-mine.ts";
import { RemoteSite } from "./remote-site.ts";
import { watchFile } from "./watch-file.ts";

type Warn = (message: string) => void;

export interface JobDirectory {
  list(): RunningJob[];
  signal(jid: string, signal: NodeJS.Signals): number | undefined;
}

/**
 * A minion with a master: its grains, and all that it gets over the uplink. What jobs use of it are bound
 * properties, so that a job's own view of it is a spread.
 */
export class RemoteHost implements MinionHost {
  readonly id: string;
  readonly configDir: string;
  readonly opts: Dict;
  readonly files: RemoteFiles;
  readonly mine: Mine;
  readonly site: RemoteSite;
  readonly environments: Environments;
  jobs: JobDirectory | undefined;
  outbox: EventOutbox | undefined;
  /** Hears each pillar that is fetched for the minion's own environment. */
  onPillar: ((pillar: Dict) => void) | undefined;
  secrets: MinionSecrets | undefined;
  readonly #config: MinionConfig;
  readonly #uplink: Uplink;
  readonly #ask: AskMaster;
  readonly #warn: Warn;
  #grains: Dict = new Map();
  #grainsStamp = "";
  /** One at a time, so that older grains never reach the log after newer ones. */
  readonly #reloads = new SerialQueue();
  #pillar: { digest: string; pillar: Dict } | undefined;

  static async create(
    config: MinionConfig,
    uplink: Uplink,
    now: () => number,
    warn: Warn = () => undefined,
  ): Promise<RemoteHost> {
    const host = new RemoteHost(config, uplink, now, warn);
    if (uplink.line) await host.site.ask();
    await host.#readGrains();
    return host;
  }

  private constructor(config: MinionConfig, uplink: Uplink, now: () => number, warn: Warn) {
    this.#warn = warn;
    this.id = config.id;
    this.configDir = config.configDir;
    this.opts = new Map(config.opts);
    const configured = environmentsIn(config.opts);
    this.environments = { saltenv: configured.saltenv, pillarenv: choosePillarenv(config.opts, configured) };
    this.#config = config;
    this.#uplink = uplink;
    this.#ask = askerOver(uplink);
    this.files = new RemoteFiles(this.#ask, String(config.opts.get("cachedir")));
    this.mine = remoteMine(uplink, now, warn);
    this.site = new RemoteSite(this.#ask, config.opts, warn);
  }

  readonly grains = (): Dict => this.#grains;

  readonly siteSummary = (): SiteSummary => this.site.summary;

  async #readGrains(again = false): Promise<void> {
    this.#grainsStamp = stampOfPaths([grainsFilePath(this.configDir)]);
    this.#grains = await loadGrains(this, (core) => this.site.grains(this, core, again));
  }

  /** Grains that are too large are recorded as unknown, so that no target goes by older ones. It then says so. */
  async #record(): Promise<string | undefined> {
    const event = {
      type: "grains" as const,
      grains: this.#grains,
      ...this.environments,
      refusedDuties: this.refusedDuties(),
    };
    const oversize = oversizeOf(event);
    await recordFacts(this.#uplink, oversize ? { ...event, grains: new Map(), oversize } : event);
    if (!oversize) return undefined;
    const problem =
      `This minion's grains take ${oversize} bytes, and the limit is ${MAX_MESSAGE_BYTES}, so targets on its grains ` +
      `or pillar are undecided. Make them smaller, in ${grainsFilePath(this.configDir)}, in the configuration ` +
      "or with grains.delkey.";
    this.#warn(problem);
    return problem;
  }

  refusedDuties(): string[] | undefined {
    return readRefusals(dutyPaths(this.#config.rootDir).refusals);
  }

  async recordGrains(): Promise<void> {
    await this.#reloads.run(() => this.#record());
  }

  readonly reloadGrains = (): Promise<void> => {
    return this.#reloads.run(async () => {
      await this.site.ask();
      await this.#readGrains(true);
      const problem = await this.#record().catch((cause: Error) => {
        throw new ExecutionError(
          `The grains are in effect on the minion, but targets don't see them yet. ${cause.message}`,
          { cause },
        );
      });
      if (problem) throw new ExecutionError(problem);
    });
  };

  /** Gives a promise only when the grains are changing, or their file or the site's code for them was edited. */
  noticeEditedGrains(): Promise<void> | undefined {
    if (stampOfPaths([grainsFilePath(this.configDir)]) === this.#grainsStamp && !this.site.isBehind)
      return this.#reloads.isIdle ? undefined : this.#reloads.drained();
    return this.#reloads.run(async () => {
      const before = grainsDigest(this.#grains);
      await this.#readGrains();
      if (grainsDigest(this.#grains) !== before) await this.#record();
    });
  }

  /** Reports an edit of the grains file at once, so that targets see it before any job comes here. */
  watchGrains(signal: AbortSignal): void {
    const path = grainsFilePath(this.configDir);
    try {
      watchFile(
        path,
        signal,
        () => void this.noticeEditedGrains()?.catch((error: Error) => this.#warn(error.message)),
      );
    } catch (error) {
      this.#warn(
        `Can't watch ${path}, so targets see an edit only after the next job here: ${(error as Error).message}`,
      );
    }
  }

  /** Takes over the master's nodegroups and state settings, as they are now. */
  async syncSettings(): Promise<void> {
    const shared = await this.#ask(readSharedSettings, {});
    this.opts.clear();
    for (const [key, value] of [...this.#config.opts, ...shared]) this.opts.set(key, value);
  }

  readonly pillar = async ({
    pillarenv = this.environments.pillarenv,
    recompile,
  }: PillarChoice = {}): Promise<Dict> => {
    const held = this.#pillar;
    const {
      digest,
      pillar = held?.pillar,
      secrets,
    } = await this.#ask(fetchPillar, {
      heldDigest: held?.digest,
      pillarenv,
      recompile,
      heldSecrets: this.secrets?.digest,
    });
    if (secrets) this.secrets?.learn(secrets);
    if (!pillar) throw new ExecutionError("The master sent no pillar.");
    this.#pillar = { digest, pillar };
    if (pillarenv === this.environments.pillarenv) this.onPillar?.(pillar);
    return pillar;
  };

  readonly pingMaster = async (): Promise<string | undefined> => {
    const broker = this.#uplink.line?.broker;
    return this.#ask(readClock, { wallClock: Date.now() }, FAIL_FAST).then(
      () => broker,
      () => undefined,
    );
  };

  readonly fireEvent = async (event: HostEvent): Promise<void> => {
    if (!this.outbox)
      throw new ExecutionError("No event can be sent while the minion's grains are first read.");
    await this.outbox.fire(event);
  };

  readonly runningJobs = async (): Promise<RunningJob[]> => this.jobs?.list() ?? [];

  readonly signalJob = async (jid: string, signal: NodeJS.Signals): Promise<number | undefined> =>
    this.jobs?.signal(jid, signal);
}
