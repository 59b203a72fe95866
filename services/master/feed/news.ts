import { joinWhole, readMessage, type StoredMessage } from "../../../libs/bus/index.ts";
import { asRunnerResult } from "../../../libs/orchestration/calls.ts";
import {
  type Connection,
  encode,
  type Fired,
  hasReturned,
  type KeyRecord,
  type LogEntry,
  lookUpJob,
  MASTER_NAME,
  type Published,
  parseDaemonName,
  RequestError,
  type RunnerRun,
  type RunResult,
  type Scheduled,
  scheduledAsJob,
  startTagOf,
} from "../../../libs/protocol/index.ts";
import { type Dict, dict, isDict, type Value } from "../../../libs/python/index.ts";
import { saltCall } from "../../../libs/runners/jobs/description.ts";
import { describeRun } from "../../../libs/runners/runs.ts";
import type { Job, Sight } from "../access/sight.ts";
import { historyOf } from "../requester.ts";
import { actOf, tagOf } from "../state/tags.ts";
import type { Term } from "../term.ts";
import type { Item } from "./items.ts";

/** An item under Salt's tag and field names. Each has one at most, so that its place in the log can name it. */
export interface News {
  readonly tag: string;
  /** `undefined` for one who may not see it. */
  dataFor(sight: Sight): Dict | undefined | Promise<Dict>;
}

/** A return whose job only the jobcache knows, while that doesn't answer. */
export const UNTELLABLE = Symbol("untellable");

/** As in Salt, a larger value is left out of an event. */
const MAX_VALUE_BYTES = 1024 * 1024;
const TRIMMED = "VALUE_TRIMMED";
const HISTORY_WITHIN_MS = 5000;

type Untagged = Omit<News, "tag">;

const shown = (data: Dict, isSeen: (sight: Sight) => boolean): Untagged => ({
  dataFor: (sight) => (isSeen(sight) ? data : undefined),
});

/** Looks each job up once. */
export type PastJobs = Map<string, ReturnType<typeof lookUpPast>>;

export async function newsOf(
  term: Term,
  item: Item,
  past: PastJobs,
): Promise<News | typeof UNTELLABLE | undefined> {
  const tag = tagOf(item.entry);
  if (tag === undefined) return undefined;
  const news = await untaggedNewsOf(term, item, past);
  return news === undefined || news === UNTELLABLE ? news : { tag, ...news };
}

async function untaggedNewsOf(
  term: Term,
  item: Item,
  past: PastJobs,
): Promise<Untagged | typeof UNTELLABLE | undefined> {
  const { event, name } = item.entry;
  switch (event.type) {
    case "published":
      return event.orchestration ? orchestrationNews(event) : jobNews(event);
    case "returned":
    case "concluded": {
      const job = await jobOfReturn(term, { ...item.entry, name: name || MASTER_NAME }, event.jid, past);
      if (job === undefined || job === UNTELLABLE) return job;
      return job.orchestration ? orchestrationNews(job, event) : returnNews(term, item, job, event);
    }
    case "scheduled":
      return returnNews(
        term,
        item,
        scheduledAsJob(item.entry as LogEntry<Scheduled>, event.jid)[0].event,
        event,
      );
    case "runner":
      return runNews(event, (sight) => sight.run(event));
    case "tagged":
      return shown(event.data, (sight) => sight.isOwn(event) || sight.allEvents);
    case "fired":
      return firedNews(name, event);
    case "key":
      return keyNews(name, event);
    case "connected":
      return presenceNews(term, [event.connection], []);
    case "disconnected":
      return presenceNews(term, [], [event.connection]);
    case "observed":
      return presenceNews(term, event.opened, event.closed);
    default:
      return undefined;
  }
}

function jobNews(job: Published): Untagged {
  const { jid, target, user, roster, calls, verdicts } = job;
  const missing = new Set(
    verdicts.flatMap((each) => (each.outcome === "unknown_minion" ? each.minions : [])),
  );
  const minions = roster.filter((minion) => !missing.has(minion));
  const data = { jid, tgt_type: target.type, tgt: target.expr, user, ...saltCall(calls), minions };
  return shown(dict({ ...data, missing: [...missing] }), (sight) => sight.job(job));
}

/** In Salt it is a runner, and no job. */
function orchestrationNews(job: Job, returned?: RunResult): Untagged | undefined {
  const {
    jid,
    user,
    calls: [call],
  } = job;
  if (!call) return undefined;
  const ending = returned && asRunnerResult(call.fun, returned);
  const fits = !ending || encode(ending.value).length <= MAX_VALUE_BYTES;
  const result = ending && { value: fits ? ending.value : TRIMMED, success: !ending.failed };
  return runNews({ jid, user, call, result }, (sight) => sight.job(job));
}

function runNews(run: Omit<RunnerRun, "type">, isSeen: (sight: Sight) => boolean): Untagged {
  return shown(describeRun(run), isSeen);
}

async function lookUpPast(term: Term, jid: string) {
  try {
    const { job } = await historyOf(term).ask(lookUpJob, { jid }, HISTORY_WITHIN_MS);
    const runs = new Map(job?.runs.map((run) => [run.minion, run]));
    return job && { job: { ...job, roster: [...runs.keys()] }, runs };
  } catch (error) {
    if (error instanceof RequestError) return UNTELLABLE;
    throw error;
  }
}

/** `undefined` for a return that counts for nothing: a repeat, or one from off the roster. */
async function jobOfReturn(
  term: Term,
  { name, time }: LogEntry,
  jid: string,
  past: PastJobs,
): Promise<Job | typeof UNTELLABLE | undefined> {
  const held = term.state.jobs.get(jid)?.state;
  if (!held && !past.has(jid)) past.set(jid, lookUpPast(term, jid));
  const found = held ? { job: held.published, runs: held.runs } : await past.get(jid);
  if (found === undefined || found === UNTELLABLE) return found;
  const run = found.runs.get(name);
  // The database keeps whole milliseconds.
  const counts = run && hasReturned(run.outcome) && Math.abs((run.finishedAt ?? 0) - time) < 1;
  return counts ? found.job : undefined;
}

function returnNews(term: Term, { entry, message }: Item, job: Job, result: RunResult): Untagged {
  const { jid, user } = job;
  const { fun, arg } = saltCall(job.calls);
  const { success, retcode, outputter, killed } = result;
  const fields = { id: entry.name, jid, fun, fun_args: arg, user, success, retcode, out: outputter, killed };
  return {
    dataFor: (sight) =>
      message && sight.job(job)
        ? valueIn(term, message).then((value) => dict({ ...fields, return: value }))
        : undefined,
  };
}

async function valueIn({ connection }: Term, message: StoredMessage): Promise<Value> {
  let bytes = 0;
  const { event } = await joinWhole(async (seq) => {
    const part = await readMessage(connection, { seq });
    bytes += part?.payload.length ?? 0;
    return bytes > MAX_VALUE_BYTES ? undefined : part;
  }, message);
  return bytes <= MAX_VALUE_BYTES && "value" in event ? event.value : TRIMMED;
}

function firedNews(id: string, { tag, data, beacon, grains }: Fired): Untagged {
  const fields =
    beacon !== undefined && isDict(data) ? new Map(data).set("id", id) : dict({ id, tag, data, grains });
  const isBareStart = tag === startTagOf(id) && !grains;
  return shown(fields, (sight) => sight.allEvents || (isBareStart && sight.minion(id)));
}

function keyNews(id: string, record: KeyRecord): Untagged {
  const act = actOf(record);
  return shown(
    dict({ id, act, result: act !== "denied", pub: record.change?.publicKey }),
    (sight) => sight.keys,
  );
}

function presenceNews(
  { state }: Term,
  opened: readonly Connection[],
  closed: readonly Connection[],
): Untagged {
  const [came, went] = [opened, closed].map((connections) =>
    connections.flatMap(
      ({ name, publicKey }) => (parseDaemonName(name) && state.keyHolders.get(publicKey)) || [],
    ),
  );
  return {
    dataFor(sight) {
      const [seen = [], lost = []] = [came, went].map((ids) => ids?.filter(sight.minion));
      return seen.length + lost.length > 0 ? dict({ new: seen, lost }) : undefined;
    },
  };
}
