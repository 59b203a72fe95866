import { takeKeywords } from "../../../libs/arguments/index.ts";
import type { BrineClient, JobLocation, JobRequest } from "../../../libs/client/index.ts";
import {
  either,
  flag,
  integer,
  listOf,
  number,
  optional,
  text,
  withDefault,
} from "../../../libs/execution/index.ts";
import type { Call, RunResult } from "../../../libs/protocol/index.ts";
import { type Dict, dict, isDict, isTruthy, pythonStr, type Value } from "../../../libs/python/index.ts";
import { undecidedWarnings } from "../../../libs/runners/targets.ts";
import { badRequest } from "../http/errors.ts";
import type { Exchange } from "../http/route.ts";
import type { Command } from "./command.ts";
import { readFields } from "./fields.ts";

/** Salt's clients that run a function on minions. */

type LocalClient = "local" | "local_async" | "local_batch" | "local_subset";

const FIELDS = {
  tgt: either(text, listOf(text)),
  tgt_type: optional(text),
  expr_form: optional(text),
  delimiter: optional(text),
  fun: either(text, listOf(text)),
  timeout: optional(number),
  full_return: withDefault(flag, false),
  batch: optional(text),
  batch_wait: optional(number),
  failhard: withDefault(flag, false),
  subset: optional(integer),
  sub: optional(integer),
};
/** `gather_job_timeout` paces Salt's polling, which Brine doesn't need. */
const KNOWN = new Set<Value>([...Object.keys(FIELDS), "arg", "kwarg", "gather_job_timeout"]);
/** To go on without one of these would do something else than was asked. */
const REFUSED = new Map<Value, string>([
  ["ret", "Brine has no returners; the history keeps every return"],
  ["jid", "the master chooses each jid"],
  ["module_executors", "Brine has no executors"],
  ["test", "it belongs under kwarg"],
]);

export function readLocalCommand(kind: LocalClient, fields: Dict, exchange: Exchange): Command {
  for (const [name, value] of fields) {
    if (KNOWN.has(name) || !isTruthy(value)) continue;
    const why = REFUSED.get(name);
    if (why) throw badRequest(`The field "${pythonStr(name)}" is refused: ${why}.`);
    exchange.warn(`The field "${pythonStr(name)}" was ignored.`);
  }
  const named = readFields(FIELDS, fields);
  const type = named.tgt_type ?? named.expr_form ?? "glob";
  const target = { type, expr: named.tgt, delimiter: named.delimiter };
  const sent = callsOf(named.fun, fields);
  const calls = sent.map(withKeywordsFromText);
  const sizes = named.batch || (kind === "local_batch" ? "10%" : undefined);
  const job = {
    target,
    calls,
    timeoutSeconds: named.timeout || undefined,
    subset: named.subset ?? named.sub ?? (kind === "local_subset" ? 3 : undefined),
    batch:
      sizes === undefined
        ? undefined
        : { sizes, waitSeconds: named.batch_wait, maxErrors: named.failhard ? 1 : undefined },
  };
  const isRewritten = calls.some(({ args }, at) => args.length !== sent[at]?.args.length);
  return {
    check: { job },
    checkAsSent: isRewritten ? { job: { ...job, calls: sent } } : undefined,
    async run(client) {
      const published = await publish(client, job, exchange);
      if (!published) return kind === "local_batch" ? [] : [{}];
      const { jid } = published;
      if (kind === "local_async") return [{ jid, minions: await rosterOf(client, published) }];
      const results = await resultsOf(client, published, exchange);
      const entries = Array.from(results, ([minion, result]): [string, Value] => {
        if (!result) return [minion, false];
        const { value, retcode, outputter } = result;
        return [minion, named.full_return ? dict({ ret: value, retcode, jid, out: outputter }) : value];
      });
      return kind === "local_batch" ? entries.map((entry) => new Map([entry])) : [new Map(entries)];
    },
  };
}

/** The arguments under `arg` and `kwarg`. A mapping marked `__kwarg__` holds keywords. */
export function argumentsOf(arg: Value | undefined, kwarg: Value | undefined): Omit<Call, "fun"> {
  if (isTruthy(kwarg) && !isDict(kwarg)) throw badRequest('The field "kwarg" must be a mapping.');
  const given = Array.isArray(arg) ? arg : arg === undefined || arg === null ? [] : [arg];
  const isMarked = (value: Value): value is Dict => isDict(value) && value.get("__kwarg__") === true;
  const mappings = [...given.filter(isMarked), ...(isDict(kwarg) ? [kwarg] : [])];
  const kwargs = new Map(mappings.flatMap((each) => [...each]));
  kwargs.delete("__kwarg__");
  return { args: given.filter((value) => !isMarked(value)), kwargs };
}

/** Text such as `test=True` is a keyword, typed as on the command line. */
export function withKeywordsFromText(call: Call): Call {
  const { args, kwargs } = takeKeywords(call.args);
  return { fun: call.fun, args, kwargs: new Map([...kwargs, ...call.kwargs]) };
}

function callsOf(fun: string | string[], fields: Dict): Call[] {
  const [arg, kwarg] = [fields.get("arg"), fields.get("kwarg")];
  if (!Array.isArray(fun)) return [{ fun, ...argumentsOf(arg, kwarg) }];
  const lists = isTruthy(arg) ? arg : fun.map(() => []);
  if (!Array.isArray(lists) || lists.length !== fun.length || isTruthy(kwarg))
    throw badRequest('With a list of functions, "arg" must hold a list for each, and there is no "kwarg".');
  return fun.map((each, at) => ({ fun: each, ...argumentsOf(lists[at], null) }));
}

async function publish(client: BrineClient, request: JobRequest, { warn }: Exchange) {
  const { job, undecided } = await client.publish(request);
  for (const warning of undecidedWarnings(undecided)) warn(warning);
  return job;
}

/** Those that may return. Clients poll until each has, so names that no minion has are left out. */
async function rosterOf(client: BrineClient, job: JobLocation): Promise<string[]> {
  const heard = new AbortController();
  let minions: string[] | undefined;
  const following = client.follow(job, {
    signal: heard.signal,
    onUpdates(_updates, { runs }) {
      minions = Array.from(runs.keys()).filter((minion) => runs.get(minion)?.outcome !== "unknown_minion");
      heard.abort();
    },
  });
  await following.catch((error: unknown) => {
    if (!minions) throw error;
  });
  return minions ?? [];
}

/** In the order of their returns, and then the silent minions, which have no result. */
async function resultsOf(client: BrineClient, job: JobLocation, { signal, warn }: Exchange) {
  const results = new Map<string, RunResult | undefined>();
  const { runs } = await client.follow(job, {
    signal,
    onUpdates(updates) {
      for (const { minion, result } of updates) if (result) results.set(minion, result);
    },
  });
  const silent = Array.from(runs.keys()).filter((minion) => !results.has(minion));
  for (const minion of silent) results.set(minion, undefined);
  if (silent.length > 0) warn(`${silent.length} did not return; jobs.outcomes ${job.jid} says why.`);
  return results;
}
