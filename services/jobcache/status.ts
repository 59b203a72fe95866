import { sql } from "kysely";
import { type BusConnection, readMessage, readStreamInfo } from "../../libs/bus/index.ts";
import { BrineClient } from "../../libs/client/index.ts";
import type { MasterConfig } from "../../libs/config/index.ts";
import { askJobcacheStatus, type JobcacheStatus } from "../../libs/protocol/index.ts";
import { withBus } from "./bus.ts";
import { readCursor } from "./database/cursor.ts";
import { type Db, rowsOf } from "./database/database.ts";
import { FolderInUseError } from "./database/embedded.ts";
import { OTHER_CLAIMANTS } from "./database/lead.ts";
import { withDatabase } from "./database/open.ts";
import { checkSchema } from "./database/schema.ts";
import { readSetAside } from "./database/set-aside.ts";
import { measureLag } from "./projection/progress.ts";

export interface HistoryStatus
  extends Pick<JobcacheStatus, "sequence" | "time" | "lag" | "setAside" | "setAsideEvents"> {
  readonly database: "postgres" | "embedded";
  /** Whether a jobcache has the lead. */
  readonly projecting: boolean;
}

/** Reads the database and the log themselves, so it needs no running jobcache. */
export async function readStatus(config: MasterConfig): Promise<HistoryStatus> {
  const database = config.settings.postgres === undefined ? "embedded" : "postgres";
  try {
    const status = await withBus(config, (connection) =>
      withDatabase(config, (db) => inspect(db, connection)),
    );
    return { database, ...status };
  } catch (error) {
    if (!(error instanceof FolderInUseError)) throw error;
  }
  // Only the process that has the embedded database open can read it.
  const client = new BrineClient({ configDir: config.configDir });
  const { ready, databaseUp, pid, ...status } = await client
    .ask(askJobcacheStatus, {})
    .finally(() => client.close());
  return { database, projecting: ready, ...status };
}

async function inspect(db: Db, connection: BusConnection): Promise<Omit<HistoryStatus, "database">> {
  const hasTables = await checkSchema(db);
  const cursor = hasTables ? await readCursor(db) : { sequence: 0, time: 0 };
  const setAside = hasTables ? await readSetAside(db) : { setAside: 0, setAsideEvents: [] };
  const leaders = await rowsOf(db, sql.raw(OTHER_CLAIMANTS));
  const { first_seq, last_seq } = (await readStreamInfo(connection)).state;
  const there = cursor.sequence > 0 ? await readMessage(connection, { seq: cursor.sequence }) : undefined;
  // Another event under the cursor's sequence means that the log lost its tail; that event waits too.
  const done = there && there.time !== cursor.time ? cursor.sequence - 1 : cursor.sequence;
  const lag = await measureLag(connection, { ...cursor, sequence: Math.max(done, first_seq - 1) }, last_seq);
  return { projecting: leaders.length > 0, ...cursor, lag, ...setAside };
}
