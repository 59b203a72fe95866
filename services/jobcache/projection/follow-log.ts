import {
  type BusConnection,
  type Cursor,
  isInLog,
  readMessage,
  readStreamInfo,
  resumePoint,
} from "../../../libs/bus/index.ts";
import type { Logger } from "../../../libs/logging/index.ts";
import { every } from "../../../libs/platform/index.ts";
import { CursorMovedError, isBehind } from "../database/cursor.ts";
import { LogFeed } from "./feed.ts";
import { GapFinder } from "./gap.ts";
import type { Progress } from "./progress.ts";
import type { ProjectionStore } from "./store.ts";

const LOGGED_PER_BATCH = 5;
const VERIFY_MS = 1000;

interface Ends {
  readonly store: ProjectionStore;
  readonly connection: BusConnection;
}

/**
 * If the broker has lost the cursor's entry, the latest landmark that it still has. The cursor's time would miss
 * what a broker has stored since with its clock set back. A few entries then come again, which changes nothing.
 */
async function lastSurvivor(
  { store, connection }: Ends,
  cursor: Cursor,
  end: number,
): Promise<Cursor | undefined> {
  const inItsPlace = cursor.sequence > 0 && (await readMessage(connection, { seq: cursor.sequence }));
  const isLost = inItsPlace ? inItsPlace.time !== cursor.time : cursor.sequence > end;
  if (!isLost) return undefined;
  for (const landmark of await store.readLandmarks())
    if (landmark.sequence === 0 || (await isInLog(connection, landmark))) return landmark;
  return undefined;
}

/** Projects from the stored cursor on. It ends only by rejecting, when the log or the database goes away. */
export async function followLog(
  { store, connection }: Ends,
  progress: Progress,
  log: Logger,
  signal: AbortSignal,
): Promise<never> {
  let cursor = await store.readCursor();
  progress.cursor = cursor;
  const backlogEnd = (await readStreamInfo(connection)).state.last_seq;
  let readUpTo = (await lastSurvivor({ store, connection }, cursor, backlogEnd)) ?? cursor;
  const from = await resumePoint(connection, readUpTo);
  const gaps = await GapFinder.after(connection, cursor);
  let position = "sequence" in from ? readUpTo.sequence : 0;
  progress.moveTo(position);
  const { clock } = connection;
  const feed = new LogFeed(connection, from, signal, progress);
  const stopListening = progress.onRewind(() =>
    feed.stop(new CursorMovedError("the database has gone back, as after a restore")),
  );
  // A commit would notice a restore, but an idle log brings none. An outage is for others to notice.
  let isVerifying = false;
  const watch = every(clock, VERIFY_MS, async () => {
    if (isVerifying) return;
    isVerifying = true;
    await progress.verify(() => store.readCursor()).catch(() => undefined);
    isVerifying = false;
  });
  try {
    for (;;) {
      const batch = await feed.take(() => progress.isAwaited);
      const entries = gaps.marked(batch.entries.filter((entry) => !isBehind(entry, readUpTo)));
      if (entries.length > 0) {
        const committed = await store.commit(cursor, entries);
        cursor = committed.cursor;
        readUpTo = cursor;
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
    watch.cancel();
    stopListening();
    feed.stop();
  }
}
