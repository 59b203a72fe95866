import { type BusConnection, type Cursor, readMessage } from "../../../libs/bus/index.ts";
import { decodeEvent, isJobEntry, subjects } from "../../../libs/protocol/index.ts";
import type { FedEntry } from "./batch.ts";

/**
 * Finds where the log was trimmed beyond a database's cursor, as it may have been beyond a backup's. Trimming
 * takes the oldest history first, so such a gap lies before the first of the master's job events that is left.
 */
export class GapFinder {
  /** The last sequence seen, while a gap may still come. */
  #last: number | undefined;

  private constructor(last: number | undefined) {
    this.#last = last;
  }

  static async after(connection: BusConnection, cursor: Cursor): Promise<GapFinder> {
    // A new database is meant to begin with what the log holds.
    if (cursor.sequence === 0) return new GapFinder(undefined);
    const own = await readMessage(connection, { seq: cursor.sequence });
    const isUntrimmed = own && isJobEntry({ ...own, ...decodeEvent(own.subject, own.payload) });
    return new GapFinder(isUntrimmed ? undefined : cursor.sequence);
  }

  /** The entries, with an unreadable one in the gap's place, which the projection then sets aside. */
  marked(entries: FedEntry[]): FedEntry[] {
    for (const [at, { sequence, time, subject }] of entries.entries()) {
      const last = this.#last;
      if (last === undefined) break;
      // A single missing event may be a checkpoint that a later one replaced.
      const isGap = sequence > last + 2;
      this.#last = isGap || subject === subjects.job ? undefined : sequence;
      if (!isGap) continue;
      const problem =
        `the log was trimmed before this database had the events from ${last + 1} on, so the history lacks ` +
        "the jobs of that time. Restore a later backup of the database, if there is one.";
      const event = { type: "unreadable", problem } as const;
      const mark = { sequence: last + 1, time, name: "", subject: subjects.log, event };
      return [...entries.slice(0, at), mark, ...entries.slice(at)];
    }
    return entries;
  }
}
