import { type Context, createContext, Script } from "node:vm";

export class TimeLimitError extends Error {
  override name = "TimeLimitError";
  readonly limitMs: number;

  constructor(limitMs: number, options?: ErrorOptions) {
    super(`Stopped after the time limit of ${limitMs} ms.`, options);
    this.limitMs = limitMs;
  }
}

let runner: { script: Script; context: Context } | undefined;

/**
 * Runs synchronous work and stops it, even inside a regex, after `limitMs` of wall time.
 * Stopped work skips its `finally` blocks. A call starts a watchdog thread, so wrap a loop, not each turn.
 */
export function withTimeLimit<T>(limitMs: number, work: () => T): T {
  runner ??= { script: new Script("work()"), context: createContext({ work: undefined }) };
  const { script, context } = runner;
  context.work = work;
  try {
    return script.runInContext(context, { timeout: Math.max(1, Math.ceil(limitMs)), displayErrors: false });
  } catch (error) {
    const timedOut = (error as { code?: unknown } | null)?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
    throw timedOut ? new TimeLimitError(limitMs, { cause: error }) : error;
  } finally {
    context.work = undefined;
  }
}
