import type { Cursor, StoredMessage } from "../../../libs/bus/index.ts";
import type { LogEntry, LogEvent } from "../../../libs/protocol/index.ts";

/** An entry of the log that the feed may have something to tell about. */
export interface Item extends Cursor {
  /** A return's value is not decoded. */
  readonly entry: LogEntry;
  /** For a return: where its value is. */
  readonly message?: StoredMessage | undefined;
}

/** The items after some cursor, up to this one. */
export interface Stretch {
  readonly items: readonly Item[];
  readonly cursor: Cursor;
  /** The log no longer holds the place that they were to follow. */
  readonly hasGap?: boolean;
}

/** A poll deals with this many items at a time. */
export const MAX_STRETCH = 500;

const TOLD = new Set<LogEvent["type"]>([
  ...(["published", "returned", "concluded", "scheduled", "runner", "tagged", "fired"] as const),
  ...(["key", "token", "connected", "disconnected", "observed"] as const),
]);

export function itemOf(entry: LogEntry, message: StoredMessage): Item | undefined {
  if (!TOLD.has(entry.event.type)) return undefined;
  const { subject, sequence, time, payload } = message;
  // A copy, since the payload is a view of all that came off the socket with it.
  const kept =
    "value" in entry.event && entry.name !== ""
      ? { subject, sequence, time, payload: Buffer.from(payload) }
      : undefined;
  return { sequence, time, entry, message: kept };
}
