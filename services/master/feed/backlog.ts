import { type Cursor, LogReader, resumePoint } from "../../../libs/bus/index.ts";
import { MASTER_INBOX } from "../state/followed-log.ts";
import type { Term } from "../term.ts";
import { type Item, itemOf, MAX_STRETCH, type Stretch } from "./items.ts";

const MAX_READ_BYTES = 8 * 1024 * 1024;

/** Reads the next items from the log itself, for a poll that is further back than the master's memory. */
export async function readBacklog(term: Term, after: Cursor, head: Cursor): Promise<Stretch> {
  const from = await resumePoint(term.connection, after);
  const hasGap = "time" in from;
  if (!hasGap && after.sequence >= head.sequence) return { items: [], cursor: after };
  const items: Item[] = [];
  let cursor = head;
  let bytes = 0;
  const reader: LogReader = new LogReader({
    connection: term.connection,
    inboxPrefix: MASTER_INBOX,
    from,
    withoutValues: true,
    onEntry(entry, message) {
      if (message.sequence > head.sequence) return reader.stop();
      const item = hasGap && message.time <= after.time ? undefined : itemOf(entry, message);
      if (item) items.push(item);
      bytes += message.payload.length;
      if (items.length < MAX_STRETCH && bytes < MAX_READ_BYTES) return;
      cursor = message;
      reader.stop();
    },
  });
  // It rejects when it is stopped, too.
  await reader.readBacklog().catch(() => undefined);
  reader.stop();
  const failure = await reader.ended;
  if (failure) throw failure;
  return { items, cursor, hasGap };
}
