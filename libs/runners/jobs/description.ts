import { type FoundJob, isJid, type JobParts, lookUp, UnknownJobError } from "../../client/look-up.ts";
import { counted } from "../../output/index.ts";
import {
  type Call,
  holdsMasks,
  type Lag,
  lookUpRunnerRun,
  STAYS_MASKED,
  type StoredJob,
} from "../../protocol/index.ts";
import { type Dict, dict, type Value } from "../../python/index.ts";
import type { RunnerContext } from "../runner.ts";

export function warnOfLag({ warn }: Pick<RunnerContext, "warn">, lag: Lag | undefined): void {
  if (!lag) return;
  const behind = `${counted(lag.events, "event")} (${Math.ceil(lag.seconds)} s)`;
  warn(`The job cache lags the log by ${behind}, so this answer may be out of date.`);
}

/** A runner that nobody waited for has a jid too. Only the master knows of it, and history must work without one. */
async function findRunnerRun({ host }: RunnerContext, jid: string): Promise<FoundJob | undefined> {
  if (!isJid(jid)) return undefined;
  return (await host.ask(lookUpRunnerRun, { jid }).catch(() => undefined))?.job;
}

/** Warns when the jid is unknown or the answer may be stale. */
export async function findJob(
  context: RunnerContext,
  jid: string,
  parts: JobParts,
): Promise<FoundJob | undefined> {
  const { job = await findRunnerRun(context, jid), lag } = await lookUp(context.host, jid, parts);
  warnOfLag(context, lag);
  if (!job) context.warn(new UnknownJobError(jid).message);
  else if (parts.returns && holdsMasks({ job })) context.warn(STAYS_MASKED);
  return job;
}

const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

/** As Salt writes it: `2026, Jan 02 03:04:05.000006`. */
export function startTime(jid: string): string {
  return jid.replace(
    /^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)/,
    (_, year, month, day, hour, minute, second) =>
      `${year}, ${MONTHS[month - 1]} ${day} ${hour}:${minute}:${second}.`,
  );
}

/** Salt lists keywords as a last, marked mapping, and a compound command's parts side by side. */
export function saltCall(calls: readonly Call[]): { fun: Value; arg: Value } {
  const argumentsOf = ({ args, kwargs }: Call): Value[] =>
    kwargs.size === 0 ? args : [...args, new Map<Value, Value>([["__kwarg__", true], ...kwargs])];
  const [only] = calls;
  if (only && calls.length === 1) return { fun: only.fun, arg: argumentsOf(only) };
  return { fun: calls.map(({ fun }) => fun), arg: calls.map(argumentsOf) };
}

export function describeJob(job: StoredJob, more: Record<string, Value> = {}): Dict {
  const { fun, arg } = saltCall(job.calls);
  return dict({
    Function: fun,
    Arguments: arg,
    Target: job.target.expr,
    "Target-type": job.target.type,
    User: job.user,
    SudoUser: job.sudoUser,
    StartTime: startTime(job.jid),
    RetryOf: job.retryOf,
    StepOf: job.cause?.kind === "step" ? job.cause.jid : undefined,
    CancelledBy: job.cancelledBy,
    ...more,
  });
}

export function describeWithResults(job: FoundJob): Dict {
  const results: Dict = new Map();
  for (const { minion, result, retcode } of job.runs) {
    if (result)
      results.set(
        minion,
        dict({ return: result.value, retcode, success: result.success, out: result.outputter }),
      );
  }
  return describeJob(job, { Minions: job.runs.map(({ minion }) => minion), Result: results });
}

export function isoTime(timeMs: number | undefined): string | null {
  return timeMs === undefined ? null : new Date(timeMs).toISOString();
}
