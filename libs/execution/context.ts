import type { Dict, Value } from "../python/index.ts";
import type { ExecutionFunction } from "./definition.ts";
import type { StateFunction } from "./state-function.ts";

export interface CommandSpec {
  /** The program and its arguments; no shell reads them. */
  readonly argv: readonly string[];
  readonly cwd?: string;
  /** Added to the minion's environment, or all of it with `cleanEnv`. */
  readonly env?: Readonly<Record<string, string>>;
  readonly cleanEnv?: boolean;
  readonly stdin?: string | Uint8Array;
  readonly runas?: string;
  readonly group?: string;
  readonly umask?: number;
  readonly timeoutSeconds?: number;
  /** Sends standard error to standard output, in the order written. */
  readonly mergeStderr?: boolean;
  /** Offers the output to an operator who asked for `--stream`. */
  readonly streamed?: boolean;
}

export interface CommandResult {
  readonly pid: number;
  /** Minus the signal's number when a signal ended it, as in Python. */
  readonly retcode: number;
  /** Untrimmed. Bytes that aren't UTF-8 become U+FFFD, and output cut at the limit ends in a notice. */
  readonly stdout: string;
  readonly stderr: string;
  readonly timedOut: boolean;
}

export interface ServedFile {
  /** A current copy on this host, not to be changed. */
  readonly localPath: string;
  readonly sha256: string;
  readonly size: number;
  readonly mode: number;
}

/** What `salt://` names: the master's `file_roots`, or the minion's own when it runs alone. */
export interface FileSource {
  environments(): Promise<string[]>;
  /** Sorted paths from the root, of all that lies under the folder `prefix` (`""` for everything). */
  list(env: string, prefix: string): Promise<{ files: string[]; directories: string[] }>;
  locate(env: string, path: string): Promise<ServedFile | undefined>;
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
  /** Shared: copy before changing. */
  grains(): Dict;
  /** Reads all grains afresh, and resolves once the log has them. */
  reloadGrains(): Promise<void>;
  /** Current pillar, shared: copy before changing. Rejects when it fails to render. */
  pillar(options?: PillarChoice): Promise<Dict>;
  /** The address of the connected broker when a master answers through it, else `undefined`. */
  pingMaster(): Promise<string | undefined>;
  /** The other jobs running here. */
  runningJobs(): Promise<RunningJob[]>;
  /** Signals all of a job's process groups. Gives the job's pid, or `undefined` when it isn't running. */
  signalJob(jid: string, signal: NodeJS.Signals): Promise<number | undefined>;
}

/** The functions and states that a minion has. */
export interface Catalog {
  /** By full name. It loads no site module: for a name in one, the answer loads it when invoked. */
  findFunction(name: string): Promise<ExecutionFunction | undefined>;
  /** All of them, by full name and in order. It loads every module, and leaves out a site's broken ones. */
  listFunctions(): Promise<ReadonlyMap<string, ExecutionFunction>>;
  /** The site's functions by full name, and why each of its broken modules failed to load. */
  loadSiteModules(): Promise<{ functions: Map<string, ExecutionFunction>; failures: Map<string, string> }>;
  findState(module: string, fun: string): Promise<StateFunction | undefined>;
}

export type LogLevel = "debug" | "info" | "warn" | "error" | "fatal";

/** What one running function can reach. */
export interface ExecutionContext extends MinionHost {
  readonly jid: string;
  readonly catalog: Catalog;
  /** 0 for the function that the operator called, 1 for one that it called, and so on. */
  readonly callDepth: number;
  /** Writes to the minion's log. */
  log(level: LogLevel, message: string): void;
  /** Fires when the job is killed or reaches its time limit. */
  readonly signal: AbortSignal;
  /** Runs a command in a supervised process group. Rejects only when it can't be started. */
  run(command: CommandSpec): Promise<CommandResult>;
  /** Calls another function. Its retcode goes to `outcome`, not to the job. Rejects with an `ExecutionError`. */
  call(fun: string, args?: readonly Value[], kwargs?: Dict, outcome?: { retcode: number }): Promise<Value>;
  /** The same context with another pillar, for a state run given `pillar=`. */
  withPillar(pillar: Dict): ExecutionContext;
  /** Makes the job fail with this code although the function returns a value. */
  setRetcode(retcode: number): void;
}

/** Whether the operator called this function, rather than a template, a state or another function. */
export function isDirectCall(context: ExecutionContext): boolean {
  return context.callDepth === 0;
}
