import { type BusConnection, readStreamInfo, resumePoint } from "../../../libs/bus/index.ts";
import type { Logger } from "../../../libs/logging/index.ts";
import { isBehind } from "../database/cursor.ts";
import { LogFeed } from "./feed.ts";
import type { Progress } from "./progress.ts";
import type { ProjectionStore } from "./store.ts";

const LOGGED_PER_BATCH = 5;

/** Projects from the stored cursor on. It ends only by rejecting, when the log or the database goes away. */
export async function followLog(
  { store, connection }: { store: ProjectionStore; connection: BusConnection },
  progress: Progress,
  log: Logger,
  signal: AbortSignal,
): Promise<never> {
  let cursor = await store.readCursor();
  progress.cursor = cursor;
  const backlogEnd = (await readStreamInfo(connection)).state.last_seq;
  const from = await resumePoint(connection, cursor);
  let position = "sequence" in from ? cursor.sequence : 0;
  progress.moveTo(position);
  const feed = new LogFeed(connection, from, signal);
  try {
    for (;;) {
      const batch = await feed.take();
      const entries = batch.entries.filter((entry) => !isBehind(entry, cursor));
      if (entries.length > 0) {
        const committed = await store.commit(cursor, entries);
        cursor = committed.cursor;
        position = cursor.sequence;
        progress.cursor = cursor;
        progress.projected += entries.length;
        for (const event of committed.setAside.slice(0, LOGGED_PER_BATCH))
          log.warn(event, "An event is set aside; see brine-jobcache status.");
        if (committed.setAside.length > 0) progress.setAside = await store.readSetAside();
      }
      if (batch.endsBacklog) position = Math.max(position, backlogEnd);
      progress.moveTo(position);
    }
  } finally {
    feed.stop();
  }
}
