import type { Dict, Value } from "../python/index.ts";
import type { SiteSummary } from "./site-code.ts";

export interface ServedFile {
  /** A current copy on this host, not to be changed. */
  readonly localPath: string;
  readonly sha256: string;
  readonly size: number;
  readonly mode: number;
}

/** With no `file`, there is none at that path. */
export interface PathAnswer {
  readonly path: string;
  readonly file?: ServedFile | undefined;
}

export interface Listing {
  files: string[];
  directories: string[];
  /** Each symbolic link with its target as written, if there are any. What one leads to is listed as well. */
  links?: [path: string, target: string][];
}

/** What `salt://` names: the master's `file_roots`, or the minion's own when it runs alone. */
export interface FileSource {
  environments(): Promise<string[]>;
  /** Sorted paths from the root, of all that lies under the folder `prefix` (`""` for everything). */
  list(env: string, prefix: string): Promise<Listing>;
  locate(env: string, path: string): Promise<ServedFile | undefined>;
  /** Where each `locate` is a round trip: answers for many paths in one. It leaves out those that would take long. */
  locateMany?(env: string, paths: string[]): Promise<PathAnswer[]>;
  /** In a state run: says that these paths will probably be located, in this order. */
  expect?(env: string, paths: readonly string[]): void;
}

export interface MineEntry {
  readonly value: Value;
  /** Only minions that this target selects may read the entry. */
  readonly allow?: { readonly type: string; readonly expr: string };
}

export interface Mine {
  /** Minion id to value, for each selected minion that has an entry `name`. */
  get(target: { type: string; expr: string | string[] }, name: string): Promise<Dict>;
  /** Stores the entries; with `clear`, they replace all others. Resolves once the log has them. */
  store(entries: Map<string, MineEntry>, clear: boolean): Promise<void>;
  remove(name: string): Promise<void>;
}

export interface PillarChoice {
  readonly pillarenv?: string;
  /** Has the templates run again, for those that read the clock or draw random values. */
  readonly recompile?: boolean;
}

export interface RunningJob {
  readonly jid: string;
  readonly pid: number;
  readonly fun: string;
  readonly args: Value[];
  readonly kwargs: Dict;
  readonly target: string | string[];
  readonly targetType: string;
  readonly user: string;
}

export interface HostEvent {
  /** Chosen by the sender, so that an event that is handed over twice is still one. */
  readonly id: string;
  readonly tag: string;
  readonly data: Value;
  readonly job: string;
}

/**
 * The minion around a job. What needs the master fails fast, with an `ExecutionError`, when it is away.
 * A context copies these members, so each must be the host's own property, and no method of a class.
 */
export interface MinionHost {
  readonly id: string;
  /** The configuration, under Salt's keys; `cachedir` is always there, and absolute. */
  readonly opts: Dict;
  /** Holds the `grains` file. */
  readonly configDir: string;
  readonly files: FileSource;
  readonly mine: Mine;
  /** What the master last said of the site's code. Without it, the roots are searched. */
  siteSummary?(): SiteSummary | undefined;
  /** Shared: copy before changing. */
  grains(): Dict;
  /** Reads all grains afresh, and resolves once the log has them. */
  reloadGrains(): Promise<void>;
  /** Current pillar, shared: copy before changing. Rejects when it fails to render. */
  pillar(options?: PillarChoice): Promise<Dict>;
  /** The address of the connected broker when a master answers through it, else `undefined`. */
  pingMaster(): Promise<string | undefined>;
  /** Sends an event to the master, and resolves once it can't be lost. Absent where there is no master. */
  fireEvent?(event: HostEvent): Promise<void>;
  /** The other jobs running here. */
  runningJobs(): Promise<RunningJob[]>;
  /** Signals all of a job's process groups. Gives the job's pid, or `undefined` when it isn't running. */
  signalJob(jid: string, signal: NodeJS.Signals): Promise<number | undefined>;
}
