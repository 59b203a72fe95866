import { UnknownJobError } from "../../libs/client/index.ts";
import type { Call, lookUpJob, ReplyOf, RequestOf, StoredJob } from "../../libs/protocol/index.ts";
import { type Dict, dict, type Value } from "../../libs/python/index.ts";
import type { Operator } from "../operator.ts";
import { warnOfLag } from "./runner.ts";

export type FoundJob = NonNullable<ReplyOf<typeof lookUpJob>["job"]>;

/** Says on standard error when the jid is unknown or the answer may be stale. */
export async function findJob(
  operator: Operator,
  jid: string,
  parts: Omit<RequestOf<typeof lookUpJob>, "jid">,
): Promise<FoundJob | undefined> {
  const { job, lag } = await operator.client.lookUp(jid, parts);
  warnOfLag(operator, lag);
  if (!job) operator.terminal.warn(new UnknownJobError(jid).message);
  return job;
}

const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

/** As Salt writes it: `2026, Jan 02 03:04:05.000006`. */
function startTime(jid: string): string {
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
    StartTime: startTime(job.jid),
    RetryOf: job.retryOf,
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
