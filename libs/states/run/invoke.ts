import type { Catalog, StateContext, StateFunction, StateResult } from "../../execution/index.ts";
import { ExecutionError, InvalidArgumentsError, NotThereError } from "../../execution/index.ts";
import { failureComment } from "../../execution/state-outcome.ts";
import type { Dict } from "../../python/index.ts";
import type { Chunk } from "../compile/chunks.ts";
import { describeState } from "../compile/high-data.ts";
import { describeAbsence } from "./absence.ts";
import { awaitPending } from "./forecast.ts";
import { type GlobalArguments, readGlobalArguments } from "./global-arguments.ts";
import { applyCheckCommands, checkGuards } from "./guards.ts";
import { hasChanges, type Outcome } from "./outcome.ts";
import { withRetry } from "./retry.ts";
import { fillSlots } from "./slots.ts";
import { argumentWarnings, sortArguments, spellingHint } from "./sort-arguments.ts";

/** A state whose function exists and that has no refused argument. */
export interface StateCall {
  readonly chunk: Chunk;
  readonly fn: StateFunction;
  readonly own: Dict;
  readonly globals: GlobalArguments;
  readonly warnings: readonly string[];
}

/** `trial` predicts for a `prereq`, and `listen` only reacts. */
export type Purpose = "run" | "trial" | "listen";

/** Gives the reason instead when the state can't be called. */
export async function prepareCall(
  chunk: Chunk,
  purpose: Purpose,
  catalog: Catalog,
  strict: boolean,
): Promise<StateCall | string> {
  const fn = await catalog.findState(chunk.module, chunk.fun);
  const full = `${chunk.module}.${chunk.fun}`;
  if (!fn) return describeAbsence(chunk, catalog);
  if (purpose === "listen" && !fn.react) {
    return `${full} has no way to react to a change, so ${describeState(chunk)} can't listen. Use onchanges.`;
  }
  const sorted = sortArguments(chunk, fn, strict);
  const { own, global, refused } = sorted;
  if (refused.length > 0) {
    const names = refused.map((key) => `'${key}'`).join(", ");
    const hints = refused.map((key) => spellingHint(key, fn)).join("");
    return `${full} does not support the argument ${names}. Correct or remove it in ${describeState(chunk)}.${hints}`;
  }
  try {
    return {
      chunk,
      fn,
      own,
      globals: readGlobalArguments(global),
      warnings: argumentWarnings(full, fn, sorted),
    };
  } catch (error) {
    return describeCallFailure(chunk, error);
  }
}

/** Calls the state's function, with its guards, checks and retries. A thrown error becomes a failure. */
export async function invoke(
  call: StateCall,
  purpose: Purpose,
  context: StateContext,
  pending: readonly Chunk[],
): Promise<Outcome> {
  const { chunk, globals } = call;
  /** A failure that the function foresaw is its outcome, which `check_cmd` may overrule. */
  const settle = (error: unknown): Outcome => {
    if (!(error instanceof ExecutionError) || error instanceof InvalidArgumentsError) throw error;
    const awaited = error instanceof NotThereError ? awaitPending(chunk, error, pending) : undefined;
    return awaited ?? { result: false, comment: error.message };
  };
  const attempt = async (): Promise<Outcome> => {
    try {
      const outcome =
        (await checkGuards(chunk, globals, context)) ??
        (await withUmask(globals.umask, () => callFunction(call, purpose, context)).catch(settle));
      return purpose === "trial" ? outcome : await applyCheckCommands(outcome, globals.check_cmd, context);
    } catch (error) {
      return { result: false, comment: describeCallFailure(chunk, error) };
    }
  };
  return withRetry(purpose === "trial" ? undefined : globals.retry, context, attempt);
}

async function callFunction(
  { fn, own }: StateCall,
  purpose: Purpose,
  context: StateContext,
): Promise<StateResult> {
  const kwargs = await fillSlots(own, context);
  if (purpose === "listen" && fn.react) return fn.react(kwargs, context);
  const applied = await fn.apply(kwargs, context);
  const reacts = context.watchedChanges.length > 0 && applied.result !== false && !hasChanges(applied);
  if (!fn.react || !reacts) return applied;
  return purpose === "trial"
    ? { result: null, comment: "A watched state changed" }
    : fn.react(kwargs, context);
}

async function withUmask<T>(umask: number | undefined, work: () => Promise<T>): Promise<T> {
  if (umask === undefined) return work();
  // The run has a process of its own, and a state with a umask runs beside no other.
  const previous = process.umask(umask);
  try {
    return await work();
  } finally {
    process.umask(previous);
  }
}

function describeCallFailure(chunk: Chunk, error: unknown): string {
  const cause = failureComment(error);
  if (!(error instanceof InvalidArgumentsError)) return cause;
  return `Invalid arguments to ${chunk.module}.${chunk.fun} of ${describeState(chunk)}: ${cause}`;
}
