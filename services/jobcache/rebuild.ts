import { type BusConnection, readStreamInfo } from "../../libs/bus/index.ts";
import type { MasterConfig } from "../../libs/config/index.ts";
import { RequestError } from "../../libs/protocol/index.ts";
import { withBus } from "./bus.ts";
import type { Db } from "./database/database.ts";
import { FolderInUseError } from "./database/embedded.ts";
import { withDatabase } from "./database/open.ts";
import { migrate } from "./database/schema.ts";
import { readSetAside } from "./database/set-aside.ts";
import { LogFeed } from "./projection/feed.ts";
import { OvertakenError, Replay } from "./replay.ts";

export interface RebuildProgress {
  readonly events: number;
  /** How many the log held when the rebuild began. */
  readonly total: number;
}

export interface RebuildResult {
  readonly events: number;
  /** Published jobs; scheduled ones are not counted. */
  readonly jobs: number;
  /** False when the log no longer holds all of presence, so that its rows were left as they are. */
  readonly presenceRebuilt: boolean;
  readonly setAside: number;
}

/** The rebuild waits for a promise that it gives. */
type OnProgress = (progress: RebuildProgress) => Promise<void> | void;

const ATTEMPTS = 5;

/** All or nothing: readers see the old rows until it commits, and a running jobcache waits for it. */
export async function rebuild(config: MasterConfig, onProgress: OnProgress): Promise<RebuildResult> {
  try {
    return await withBus(config, (connection) =>
      withDatabase(config, (db) => rebuildInto(db, connection, onProgress)),
    );
  } catch (error) {
    if (!(error instanceof FolderInUseError)) throw error;
    throw new RequestError(
      "refused",
      `Nothing was rebuilt: ${error.message}, and it takes one process at a time. ` +
        "Stop brine-jobcache, rebuild, and start it again; jobs keep running meanwhile.",
    );
  }
}

async function rebuildInto(
  db: Db,
  connection: BusConnection,
  onProgress: OnProgress,
): Promise<RebuildResult> {
  await migrate(db);
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    try {
      return await db.transaction().execute((tx) => replayLog(tx, connection, onProgress));
    } catch (error) {
      if (!(error instanceof OvertakenError)) throw error;
    }
  }
  throw new RequestError(
    "refused",
    "Nothing was rebuilt: the master trims the log faster than it can be read. Raise event_log_seconds.",
  );
}

async function replayLog(tx: Db, connection: BusConnection, onProgress: OnProgress): Promise<RebuildResult> {
  const replay = await Replay.begin(tx, connection);
  const { messages: total, last_seq: end } = (await readStreamInfo(connection)).state;
  const feed = new LogFeed(connection, { sequence: 1 }, new AbortController().signal);
  let events = 0;
  try {
    for (let done = false; !done; ) {
      const { entries, endsBacklog } = await feed.take();
      await replay.take(entries);
      events += entries.length;
      await onProgress({ events, total: Math.max(total, events) });
      done = endsBacklog || replay.position.sequence >= end;
    }
  } finally {
    feed.stop();
  }
  await replay.finish();
  const { setAside } = await readSetAside(tx);
  return { events, jobs: replay.jobs, presenceRebuilt: replay.replaysFleet, setAside };
}
