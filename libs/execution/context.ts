import type { Dict, Value } from "../python/index.ts";
import type { MinionHost } from "./minion-host.ts";
import type { Needy } from "./needs.ts";
import type { PureFunction } from "./pure-function.ts";
import type { Signature, Surplus } from "./signature.ts";
import type { PythonSls } from "./site-code.ts";

/** Functions, states and their contexts, together because each names the others. */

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

/** A site's own code, for one run. libs/site implements it. */
export interface SiteCode {
  /** The site's function of that name, or else `builtin`. For a broken module, one that fails with the cause. */
  findFunction(name: string, builtin: ExecutionFunction | undefined): Promise<ExecutionFunction | undefined>;
  /** Likewise, but a broken module has no states. */
  findState(name: string, builtin: StateFunction | undefined): Promise<StateFunction | undefined>;
  /** Its functions by full name, and why each of its broken modules failed to load. */
  loadModules(): Promise<{ functions: Map<string, ExecutionFunction>; failures: Map<string, string> }>;
  /** Why the file that was tried for this name offers nothing. */
  whyAbsent(kind: "modules" | "states", name: string): string | undefined;
  /** Whether the module of this function failed to load here, but would in Salt. */
  isLacking(name: string): boolean;
  /** Adds the code in these environments' roots. Gives whether any was new. */
  useEnvironments(envs: readonly string[]): boolean;
  /** What keeps its `_grains` from giving what they give in Salt. */
  checkGrains(): Promise<string[]>;
  /** `reach` is what the file sees in place of the job's own facts and functions. */
  renderPython(sls: PythonSls, variables: Dict, reach: Partial<ExecutionContext>): Promise<Value>;
  runRunner(name: string, args: readonly Value[], kwargs: Dict, context: ExecutionContext): Promise<Value>;
}

/** The functions and states that a minion has. The site's own win. */
export interface Catalog {
  readonly site: SiteCode | undefined;
  /** By full name. */
  findFunction(name: string): Promise<ExecutionFunction | undefined>;
  findBuiltin(name: string): Promise<ExecutionFunction | undefined>;
  /** All of them, by full name and in order. It loads every module, or the site's and `only` these built-in ones. */
  listFunctions(only?: readonly string[]): Promise<ReadonlyMap<string, ExecutionFunction>>;
  /** All the built-in ones, by full name and in order. */
  listStates(): Promise<ReadonlyMap<string, StateFunction>>;
  findState(module: string, fun: string): Promise<StateFunction | undefined>;
  findBuiltinState(name: string): Promise<StateFunction | undefined>;
}

export type LogLevel = "debug" | "info" | "warn" | "error" | "fatal";

export interface RebootRequest {
  /** How long the host has to be back, from when the reboot is due. */
  readonly timeoutSeconds: number;
  readonly delayMinutes: number;
}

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
  /** Has the host reboot once the job's work is done. The job then returns when the host is back. */
  rebootAfterwards(request: RebootRequest): void;
  /** Keeps one state's result, which the job returns should it be killed. */
  keepStateResult(key: string, result: Value): void;
}

/** Whether the operator called this function, rather than a template, a state or another function. */
export function isDirectCall(context: ExecutionContext): boolean {
  return context.callDepth === 0;
}

/**
 * How a minion runs a function.
 * - `quick`: read-only and short. It runs in the daemon, with no journal, spool or `started` event.
 * - `supervised`: has side effects or takes time. It is journalled, and its commands get a process group.
 * - `isolated`: may hog the processor or load much code. It is journalled, and gets a process of its own.
 */
export type RunMode = "quick" | "supervised" | "isolated";

export interface ExecutionFunction extends Needy {
  readonly doc: string;
  readonly mode: RunMode;
  /** The outputter that suits its return, when that isn't `nested`. */
  readonly outputter?: string;
  /** The pure function behind this one, when a call with these keywords needs only the facts at hand. */
  asPure?(kwargs: Dict): PureFunction | undefined;
  invoke(args: readonly Value[], kwargs: Dict, context: ExecutionContext): Value | Promise<Value>;
}

export interface StateResult {
  /** `null` when test mode predicts a change. */
  readonly result: boolean | null;
  readonly comment: string;
  /** Absent or empty unless something changed, or would. */
  readonly changes?: Dict;
  readonly warnings?: readonly string[];
}

export interface StateContext extends ExecutionContext {
  /** Change nothing; say what would change. */
  readonly test: boolean;
  readonly saltenv: string;
  readonly sls: string;
  readonly stateId: string;
  /** Renders Jinja text with the variables that an SLS file has, plus `variables`. `path` is for imports and errors. */
  renderTemplate(source: string, path: string, variables: Dict, saltenv?: string): Promise<string>;
  /** Lives for one state run, for such things as "the package lists were refreshed". */
  readonly runCache: Map<string, unknown>;
  /** The states that this one names in a requisite, so that `clean` can spare what they manage. */
  requiredStates?(): { module: string; fun: string; name: string; kwargs: Dict }[];
  /** For `react`: the watched states that changed, each as `module: id`. */
  readonly watchedChanges: readonly string[];
}

/** What becomes of a state's arguments that are not in its `params`. By default: ignored, with a warning. */
export interface ArgumentRules {
  /** Those that Salt acts on, each with Salt's default. Any other value but `None` fails the state. */
  readonly lacks?: Readonly<Record<string, Value>>;
  /** Salt ignores none: its function has no `**kwargs`, or acts on them all. May depend on the state's name. */
  readonly strict?: boolean | ((name: string) => boolean);
  /** The exceptions to `strict`, such as arguments for Windows. */
  readonly ignores?: readonly string[];
  /** Other names for parameters: `{ owner: "user" }`. */
  readonly aliases?: Readonly<Record<string, string>>;
  /** When `template` is set, they are its variables, and arrive in `surplus.kwargs`. */
  readonly templateVariables?: boolean;
}

/**
 * The shape of every state function. The runner handles requisites and the global arguments, and turns a
 * thrown error into a failed state. A function that declares `check_cmd` as a parameter handles it itself.
 */
export interface StateFunction extends Signature, ArgumentRules {
  readonly doc?: string;
  apply(kwargs: Dict, context: StateContext): Promise<StateResult>;
  /** Salt's `mod_watch`: runs after `apply` made no changes, when a watched or listened-to state did. */
  react?(kwargs: Dict, context: StateContext): Promise<StateResult>;
  /** The execution functions that its arguments name, for `state.check` to look up. */
  calls?(name: string, surplus: Surplus): string[];
}
