import { sql } from "kysely";
import { type BusConnection, type Cursor, isInLog } from "../../libs/bus/index.ts";
import { isJobEntry } from "../../libs/protocol/index.ts";
import { milliseconds, rowSource, timestamp } from "./database/bulk.ts";
import { isBehind, lockCursor, readCursor } from "./database/cursor.ts";
import { type Db, rowsOf } from "./database/database.ts";
import { projectAudit } from "./projection/audit.ts";
import { asFirstStored, type FedEntry, projectBatch } from "./projection/batch.ts";
import { isFleetEntry, isPresenceEntry } from "./projection/fleet.ts";
import { deleteJobs } from "./retention.ts";

/** The master trimmed events that the replay had yet to read. */
export class OvertakenError extends Error {
  override name = "OvertakenError";
}

/**
 * Projects the log again, over the rows that are there, within one transaction. A job is replaced when its
 * first event is still in the log, since it is then whole there. Presence builds on all that went before,
 * so it is replaced only while none of it has been trimmed. The audit trail only gains the rows that it lacks.
 */
export class Replay {
  readonly replaysFleet: boolean;
  /** The last entry that it has taken. */
  position: Cursor = { sequence: 0, time: 0 };
  jobs = 0;
  readonly #tx: Db;
  readonly #connection: BusConnection;
  readonly #stored: Cursor;
  /** What was projected up to this time may come from events that the broker has since lost. */
  readonly #doubtedUntil: number;
  readonly #replayedJids = new Set<string>();
  /** The latest entry of each kind that trimming removes. */
  readonly #landmarks = new Map<(entry: FedEntry) => boolean, Cursor>();

  private constructor(
    tx: Db,
    connection: BusConnection,
    stored: Cursor,
    doubtedUntil: number,
    fleet: boolean,
  ) {
    this.#tx = tx;
    this.#connection = connection;
    this.#stored = stored;
    this.#doubtedUntil = doubtedUntil;
    this.replaysFleet = fleet;
  }

  static async begin(tx: Db, connection: BusConnection): Promise<Replay> {
    await lockCursor(tx);
    const stored = await readCursor(tx);
    const [marks] = await rowsOf(
      tx,
      sql<{ broken: number | null; sequence: number | null; time: number }>`
        select ${milliseconds("broken_at")} as broken, first_presence_sequence::float8 as sequence,
          ${milliseconds("first_presence_at")} as time
        from brine_private.cursor`,
    );
    const tailIsThere = stored.sequence === 0 || (await isInLog(connection, stored));
    const doubtedUntil = tailIsThere ? (marks?.broken ?? 0) : stored.time;
    const firstPresence = marks?.sequence ? { sequence: marks.sequence, time: marks.time } : undefined;
    const replaysFleet =
      stored.sequence === 0 ||
      (doubtedUntil === 0 && (!firstPresence || (await isInLog(connection, firstPresence))));
    const replay = new Replay(tx, connection, stored, doubtedUntil, replaysFleet);
    if (!replaysFleet) return replay;
    if (firstPresence) replay.#landmarks.set(isPresenceEntry, firstPresence);
    for (const table of ["minions", "grains", "presence"])
      await sql`delete from ${sql.id("brine_private", table)}`.execute(tx);
    return replay;
  }

  async take(entries: readonly FedEntry[]): Promise<void> {
    const last = entries.at(-1);
    if (!last) return;
    await this.#assertNotOvertaken(entries);
    const whole = entries.filter((entry) => !(mayLackParts(entry) && isBehind(entry, this.#stored)));
    const isUndoubted = ({ time }: FedEntry): boolean => time > this.#doubtedUntil;
    await this.#forgetJobs(whole.filter(isUndoubted));
    const projected = await this.#toProject(whole);
    await this.#forgetSetAside(projected.filter(isUndoubted));
    const taken = new Set(projected);
    await projectAudit(this.#tx, entries.filter((entry) => !taken.has(entry)).map(asFirstStored));
    await projectBatch(this.#tx, projected);
    this.position = { sequence: last.sequence, time: last.time };
  }

  /** The cursor never goes back, or the projection would take events twice. */
  async finish(): Promise<void> {
    const cursor = isBehind(this.position, this.#stored) ? this.#stored : this.position;
    const brokenAt = this.#doubtedUntil === 0 ? null : timestamp(this.#doubtedUntil);
    await sql`update brine_private.cursor
      set sequence = ${cursor.sequence}, logged_at = ${timestamp(cursor.time)}, broken_at = ${brokenAt}`.execute(
      this.#tx,
    );
  }

  /** Trimming removes the oldest first, so while an earlier event is there, none after it is missing. */
  async #assertNotOvertaken(entries: readonly FedEntry[]): Promise<void> {
    for (const isOfKind of this.replaysFleet ? [opensJob, isPresenceEntry] : [opensJob]) {
      const landmark = this.#landmarks.get(isOfKind) ?? entries.find(isOfKind);
      if (!landmark) continue;
      if (!(await isInLog(this.#connection, landmark))) throw new OvertakenError();
      const { sequence, time } = entries.findLast(isOfKind) ?? landmark;
      this.#landmarks.set(isOfKind, { sequence, time });
    }
  }

  /** Removes the jobs that these very entries made. */
  async #forgetJobs(entries: readonly FedEntry[]): Promise<void> {
    const openings = entries.flatMap(({ event, name, time }) =>
      event.type === "published" || event.type === "scheduled"
        ? { jid: event.jid, proposal: `${event.jid} ${name}`, logged_at: time }
        : [],
    );
    const jobs = await rowsOf(
      this.#tx,
      sql<{ jid: string }>`
        select job.jid from (${rowSource({ jid: "text", proposal: "text", logged_at: "time" }, openings)}) as opening,
          lateral (
            select jid from brine_private.jobs
            where (jid = opening.jid and proposal is null or proposal = opening.proposal)
              and logged_at = opening.logged_at
            limit 1
          ) as job`,
    );
    await deleteJobs(this.#tx, jobs);
  }

  async #forgetSetAside(entries: readonly FedEntry[]): Promise<void> {
    const [first, last] = [entries[0], entries.at(-1)];
    if (!first || !last) return;
    await sql`delete from brine_private.set_aside
      where logged_at between ${timestamp(first.time)} and ${timestamp(last.time)}
        and sequence = any (${entries.map(({ sequence }) => sequence)}::bigint[])`.execute(this.#tx);
  }

  /** Leaves out what the kept rows already reflect. */
  async #toProject(entries: readonly FedEntry[]): Promise<FedEntry[]> {
    const published = entries.flatMap(({ event }) => (event.type === "published" ? event.jid : []));
    const kept = await rowsOf(
      this.#tx,
      sql<{ jid: string }>`select jid from brine_private.jobs where jid = any (${published}::text[])`,
    );
    const keptJids = new Set(kept.map(({ jid }) => jid));
    for (const jid of published) if (!keptJids.has(jid)) this.#replayedJids.add(jid);
    this.jobs += published.length - keptJids.size;
    return entries.filter((entry) => {
      if (!isBehind(entry, this.#stored)) return true;
      if (isJobEntry(entry)) return this.#replayedJids.has(entry.event.jid);
      return this.replaysFleet || !isFleetEntry(entry);
    });
  }
}

function opensJob({ event }: FedEntry): boolean {
  return event.type === "published";
}

/** Parts lie before their event, so trimming may take them first. A return's lie after its job's start. */
function mayLackParts({ event, inParts }: FedEntry): boolean {
  return inParts === true && (event.type === "scheduled" || event.type === "unreadable");
}
