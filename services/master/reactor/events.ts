import { readMessage, readWhole } from "../../../libs/bus/index.ts";
import {
  decodeWithoutValue,
  type Ending,
  entryOf,
  type LogEvent,
  RequestError,
  type Trigger,
} from "../../../libs/protocol/index.ts";
import type { Dict } from "../../../libs/python/index.ts";
import { saltStamp } from "../../../libs/runners/runs.ts";
import { unmaskEvent } from "../../../libs/secrets/sealing.ts";
import { OF_A_ROLE } from "../access/sight.ts";
import { itemOf } from "../feed/items.ts";
import { newsOf, type PastJobs, UNTELLABLE } from "../feed/news.ts";
import { RESTORED, type Stage } from "./stage.ts";

/** With neither, the entry is no event. */
export interface ReadEvent {
  /** What the template gets. */
  readonly event?: { tag: string; data: Dict };
  /** Those in it that the log masks. */
  readonly secrets?: string[] | undefined;
  /** Why the template must not see it. */
  readonly ending?: Ending;
}

/** Reads a trigger's event from the log, as the API's stream tells it. Rejects while the log or the history is away. */
export async function readEvent(
  { term, queued, stopsBefore }: Stage,
  trigger: Trigger,
  past: PastJobs,
): Promise<ReadEvent> {
  const { connection } = term;
  const { sequence, time } = trigger;
  const message = queued.at(sequence) ?? (await readMessage(connection, { seq: sequence }));
  const gone: ReadEvent = { ending: { outcome: "failed", detail: "The log no longer holds the event." } };
  if (!message) return gone;
  const head = decodeWithoutValue(message.subject, message.payload);
  const isInParts = head.overflow && head.name === "";
  const entry = entryOf(
    sequence,
    message.time,
    isInParts ? await readWhole(connection, message, head) : head,
  );
  const item = entry.time === time && itemOf(entry, message);
  if (!item) return gone;
  // A minion sends again what the backup lacks.
  const happenedAt = entry.event.type === "fired" ? Math.min(time, entry.event.firedAt) : time;
  if (happenedAt < stopsBefore) return { ending: { outcome: "stopped", detail: RESTORED } };
  const opened = unmasked(term, entry.event);
  if (!opened)
    return { ending: { outcome: "failed", detail: "The event's masked secrets can't be unsealed." } };
  const news = await newsOf(term, { ...item, entry: { ...entry, event: opened.event } }, past);
  if (news === UNTELLABLE)
    throw new RequestError(
      "unavailable",
      `Only the history knows job ${trigger.job}, and it doesn't answer.`,
    );
  const data = await news?.dataFor(OF_A_ROLE);
  if (!news || !data) return {};
  return {
    event: { tag: news.tag, data: new Map(data).set("_stamp", saltStamp(time)) },
    secrets: opened.secrets,
  };
}

/** What a minion sent is meant for the reactor, secrets and all. A job's arguments and returns stay masked. */
function unmasked(
  { secrets }: Stage["term"],
  event: LogEvent,
): { event: LogEvent; secrets?: string[] } | undefined {
  if (event.type !== "fired" || !event.sealed) return { event };
  const { tag, data, sealed } = event;
  try {
    const whole = unmaskEvent(event, sealed, secrets.keyOf(sealed));
    return { event: whole, secrets: secrets.open({ value: [tag, data], sealed }).secrets };
  } catch {
    return undefined;
  }
}
