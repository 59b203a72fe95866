import { sql } from "kysely";
import type { Cursor } from "../../../libs/bus/index.ts";
import type { LogEntry, SetAsideEvent } from "../../../libs/protocol/index.ts";
import { moveCursor } from "../database/cursor.ts";
import { type Db, isRefusal } from "../database/database.ts";
import { setAsideEvent, storeSetAside } from "../database/set-aside.ts";
import { projectAudit } from "./audit.ts";
import { projectFleet } from "./fleet.ts";
import { projectJobs } from "./jobs.ts";
import { projectReactions } from "./reactions.ts";

/**
 * A batch reads all that it needs from the database, and nothing is kept between batches. So a rollback
 * leaves no state behind, and any split of the log into batches gives the same rows.
 */

/** Its `time` is that of its message, so that it can serve as a cursor. */
export interface FedEntry extends LogEntry {
  /** Earlier than `time` for an event that a master wrote back. */
  readonly firstTime?: number;
  readonly subject: string;
  /** It was too large for one message. */
  readonly inParts?: boolean;
}

/** The entry as the folds must see it. */
export function asFirstStored(entry: FedEntry): LogEntry {
  const { firstTime = entry.time } = entry;
  return firstTime === entry.time ? entry : { ...entry, time: firstTime };
}

/** Commits the entries' rows and the cursor together. */
export function commitBatch(
  db: Db,
  from: Cursor,
  entries: readonly FedEntry[],
): Promise<{ cursor: Cursor; setAside: SetAsideEvent[] }> {
  return db.transaction().execute(async (tx) => ({
    cursor: await moveCursor(tx, from, entries),
    setAside: await projectBatch(tx, entries),
  }));
}

/** Gives the events that it set aside. */
export async function projectBatch(tx: Db, entries: readonly FedEntry[]): Promise<SetAsideEvent[]> {
  const unreadable = entries.flatMap((entry) =>
    entry.event.type === "unreadable"
      ? setAsideEvent(entry, entry.subject, `It can't be read: ${entry.event.problem}`)
      : [],
  );
  const setAside = [...unreadable, ...(await projectOrSplit(tx, entries))];
  await storeSetAside(tx, setAside);
  return setAside;
}

/** Halves a refused batch until it has found the events at fault. */
async function projectOrSplit(tx: Db, entries: readonly FedEntry[]): Promise<SetAsideEvent[]> {
  const refusal = await attempt(tx, entries, true);
  const [first] = entries;
  if (!refusal || !first) return [];
  if (entries.length > 1) {
    const half = entries.length >> 1;
    const earlier = await projectOrSplit(tx, entries.slice(0, half));
    return [...earlier, ...(await projectOrSplit(tx, entries.slice(half)))];
  }
  // An outcome must not depend on whether its value fits in jsonb.
  const verdict = (await attempt(tx, entries, false))
    ? "The database refused it"
    : "It is stored without its copy in JSON, which the database refused";
  return [setAsideEvent(first, first.subject, `${verdict}: ${refusal.message}`)];
}

async function attempt(tx: Db, fed: readonly FedEntry[], withCopies: boolean): Promise<Error | undefined> {
  const entries = fed.map(asFirstStored);
  let refusal: Error | undefined;
  await sql`savepoint batch`.execute(tx);
  try {
    await projectFleet(tx, entries);
    await projectAudit(tx, entries);
    await projectJobs(tx, entries, withCopies);
    await projectReactions(tx, entries, withCopies);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    refusal = error;
    await sql`rollback to savepoint batch`.execute(tx);
  }
  await sql`release savepoint batch`.execute(tx);
  return refusal;
}
