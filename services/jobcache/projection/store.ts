import type { Cursor } from "../../../libs/bus/index.ts";
import type { SetAsideEvent } from "../../../libs/protocol/index.ts";
import { readCursor, readLandmarks } from "../database/cursor.ts";
import type { Db } from "../database/database.ts";
import { readSetAside, type SetAsideSummary } from "../database/set-aside.ts";
import { commitBatch, type FedEntry } from "./batch.ts";

/** Where the projection keeps its rows and its cursor. */
export interface ProjectionStore {
  readCursor(): Promise<Cursor>;
  readLandmarks(): Promise<Cursor[]>;
  /** Stores the entries' rows and moves the cursor, both or neither. Rejects unless the cursor is at `from`. */
  commit(from: Cursor, entries: readonly FedEntry[]): Promise<{ cursor: Cursor; setAside: SetAsideEvent[] }>;
  readSetAside(): Promise<SetAsideSummary>;
}

export function storeIn(db: Db): ProjectionStore {
  return {
    readCursor: () => readCursor(db),
    readLandmarks: () => readLandmarks(db),
    commit: (from, entries) => commitBatch(db, from, entries),
    readSetAside: () => readSetAside(db),
  };
}
