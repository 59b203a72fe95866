import * as v from "valibot";
import type { Wait, WaitResult } from "../../../libs/orchestration/messages.ts";
import { type JobState, namesField, type ReplyOf, type readFeed } from "../../../libs/protocol/index.ts";
import { compileGlob, type Dict, isDict, pythonStr } from "../../../libs/python/index.ts";
import type { Term } from "../term.ts";
import type { StepRecord } from "./record.ts";

/** `used` has an event's time and an id for each that it counted. A sequence could be reused after a lost tail. */
const keptWaitSchema = v.object({ seen: namesField, used: namesField, hasGap: v.boolean() });

const WAIT_MARK = "#wait";

interface Listener {
  readonly term: Term;
  readonly job: JobState;
  readonly record: StepRecord;
  /** Asks with the rights of the orchestration's steps, and outwaits an outage. */
  poll(after: ReplyOf<typeof readFeed>["cursor"]): Promise<ReplyOf<typeof readFeed>>;
  assertGoing(): void;
}

/** Reads the log from the orchestration's start, so that any master hears the same events. */
export async function waitForEvents(listener: Listener, actionKey: string, wait: Wait): Promise<WaitResult> {
  const { term, job, record } = listener;
  const key = actionKey + WAIT_MARK;
  const kept = record.resultOf(key, keptWaitSchema);
  if (kept) return kept;
  // Its deadline counts from here, whichever master sees it pass.
  await record.begin(actionKey);
  const deadline = term.timeOf(record.lineOf(actionKey)?.beganAt ?? 0) + wait.timeoutSeconds * 1000;
  const earlier = record.results((each) => each.endsWith(WAIT_MARK), keptWaitSchema);
  const spent = new Set([...earlier.values()].flatMap(({ used }) => used));
  const matches = compileGlob(wait.tag);
  const missing = new Set(wait.ids);
  const result: v.InferOutput<typeof keptWaitSchema> = { seen: [], used: [], hasGap: false };
  let after = { sequence: job.sequence, time: job.publishedAt };
  let lastSequence = Number.POSITIVE_INFINITY;
  while (missing.size > 0 && after.sequence < lastSequence) {
    listener.assertGoing();
    const { events, cursor, hasGap } = await listener.poll(after);
    after = cursor;
    result.hasGap ||= hasGap;
    for (const event of events.filter(({ tag }) => matches(tag))) {
      for (const id of idsIn(event.data, wait.idField)) {
        const use = `${event.cursor.time} ${id}`;
        if (spent.has(use) || !missing.delete(id)) continue;
        result.seen.push(id);
        result.used.push(use);
      }
    }
    if (term.now() < deadline) continue;
    // A poll ends empty only at the end of the log. Else, what is there by now counts, however long it takes to read.
    if (events.length === 0) break;
    lastSequence = Math.min(lastSequence, term.followed.reader.position);
  }
  await record.end(key, result);
  return result;
}

/** What a minion sent is under `data`, beside the id that the broker vouches for. */
function idsIn(data: Dict, field: string): string[] {
  const sent = data.get("data");
  return [data.get(field) ?? (isDict(sent) ? sent.get(field) : null) ?? []].flat().map(pythonStr);
}
