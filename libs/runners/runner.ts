import type { BrineClient, FollowOptions } from "../client/index.ts";
import {
  type ArgumentsOf,
  bindArguments,
  INVALID,
  optional,
  type ParameterList,
  parameter,
  type Signature,
} from "../execution/index.ts";
import type { Outputter } from "../output/index.ts";
import {
  authorize,
  type listKeys,
  type Principal,
  type ReplyOf,
  RequestError,
  type Requester,
  type Right,
} from "../protocol/index.ts";
import type { Dict, Value } from "../python/index.ts";

type LogAccess = Pick<BrineClient, "follow" | "listenToEvents">;

/** Where a runner runs. A `BrineClient` is one. Runners that stream also need its access to the log. */
export interface RunnerHost extends Requester, Partial<LogAccess> {
  /** It can't hear the log, and gets events from the master. */
  readonly isRestricted?: boolean;
  /** Only in the master: does the work of a runner that every other host forwards to it. */
  answerOwn?(fun: string, args: readonly Value[], kwargs: Dict): Promise<RunnerResult>;
  /** Only in the master, which has no `follow`: waits for an orchestration's result. */
  awaitOrchestration?(jid: string): Promise<RunnerResult>;
}

/** What a caller may add to a run. Each runner uses those that concern it. */
export interface RunOptions {
  /** Whose rights to check first. A host that uses the caller's own credential can leave that to the broker. */
  readonly principal?: Principal;
  /** Ends a runner that streams. */
  readonly signal?: AbortSignal;
  /** How long to wait for the master; for a job, how long a minion has to start it. */
  readonly timeoutSeconds?: number | undefined;
  /** Hears each value of a runner that streams. `pretty` asks for it to be indented. */
  onValue?(value: Value, hints: { readonly pretty?: boolean }): void;
  /** Hears the warnings that arise before the result, which then holds only the others. */
  onWarning?(text: string): void;
  /** Hears that no event will be missed from here on. */
  onListening?(): void;
  /** Hears a followed job's changes whole. */
  readonly onUpdates?: FollowOptions["onUpdates"];
  /** Hears a new job's jid before it can have been published. */
  onJid?(jid: string): void;
  /** Has a runner that is a job give `{jid, tag}` once it is on record, and not wait for its result. */
  readonly isAsync?: boolean | undefined;
  /** Awaited before a job that streams its output is published. Without it, the job doesn't stream. */
  beforeStreaming?(): Promise<void>;
  /** Asked before these keys are changed. */
  confirm?(keys: ReplyOf<typeof listKeys>["keys"]): Promise<boolean>;
  /** Completes a command line that a warning offers. */
  hint?(command: string): string;
  /** How the caller writes a parameter, for the remedy in an error. */
  spell?(parameter: string): string;
}

export interface RunnerContext extends RunOptions {
  readonly host: RunnerHost;
  warn(text: string): void;
}

export interface RunnerResult {
  readonly value: Value;
  /** It did its work, and found a fault. */
  readonly failed?: boolean;
  /** The outputter that suits the value. */
  readonly outputter?: Outputter | undefined;
  readonly warnings?: readonly string[] | undefined;
}

/** An operation on the fleet, such as a function of `brine-run`. It prints nothing. */
export interface Runner<Result extends RunnerResult = RunnerResult> extends Signature {
  readonly doc: string;
  /** The least that it needs. Each request that it makes is checked too. */
  readonly right: Right;
  run(args: readonly Value[], kwargs: Dict, context: RunnerContext): Promise<Result>;
}

export interface RunnerCall {
  readonly args?: readonly Value[];
  readonly kwargs?: Dict;
}

/** Rejects with a `RequestError`, or an `InvalidArgumentsError`. */
export async function runRunner<Result extends RunnerResult>(
  runner: Runner<Result>,
  { args = [], kwargs = new Map() }: RunnerCall,
  host: RunnerHost,
  options: RunOptions = {},
): Promise<Result & { readonly warnings: readonly string[] }> {
  if (options.principal) authorize(options.principal, runner);
  const unheard: string[] = [];
  const warn = options.onWarning ?? ((text: string): void => void unheard.push(text));
  const result = await runner.run(args, kwargs, { ...options, host, warn });
  return { ...result, warnings: [...unheard, ...(result.warnings ?? [])] };
}

interface Definition<P extends ParameterList, Result> extends Signature<P> {
  readonly doc: string;
  readonly right: Right;
  run(named: ArgumentsOf<P>, context: RunnerContext): Promise<Result>;
}

export function defineRunner<P extends ParameterList, Result extends RunnerResult>(
  definition: Definition<P, Result>,
): Runner<Result> {
  return {
    ...definition,
    run: (args, kwargs, context) => definition.run(bindArguments(definition, args, kwargs).named, context),
  };
}

/** A runner whose result is its value alone. */
export function defineQuery<P extends ParameterList>(definition: Definition<P, Value>): Runner {
  return defineRunner({
    ...definition,
    run: async (named, context) => ({ value: await definition.run(named, context) }),
  });
}

/** Refuses a host with no access to the log, such as the master, whose reply is one message. */
export function assertStreams(host: RunnerHost): asserts host is RunnerHost & LogAccess {
  if (!host.follow || !host.listenToEvents)
    throw new RequestError(
      "refused",
      "This function gives values as they come, so it can't run here. Use brine-run.",
    );
}

/** Holds the place of one of Salt's parameters, and refuses any use of it. */
export const unsupported = optional(
  parameter<undefined>("left out, since Brine doesn't support it", (value) =>
    value === false ? undefined : INVALID,
  ),
);
