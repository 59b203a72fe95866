import { sql } from "kysely";
import * as v from "valibot";
import type { Cursor } from "../../../libs/bus/index.ts";
import { validate } from "../../../libs/protocol/index.ts";
import { milliseconds, timestamp } from "./bulk.ts";
import { type Db, rowsOf } from "./database.ts";

/** Another process, such as a rebuild, has moved the cursor. */
export class CursorMovedError extends Error {
  override name = "CursorMovedError";
}

export async function readCursor(db: Db): Promise<Cursor> {
  const [cursor] = await rowsOf(
    db,
    sql<Cursor>`select sequence::float8, ${milliseconds("logged_at")} as time from brine_private.cursor`,
  );
  if (!cursor) throw new Error("the table brine_private.cursor has lost its row");
  return cursor;
}

const LANDMARK_SPACING_MS = 10_000;
/** They reach back further than any tail that a broker loses. */
const MAX_LANDMARKS = 64;
const landmarksSchema = v.array(v.object({ sequence: v.number(), time: v.number() }));

/** Earlier places of the cursor, the latest first. They show how much of the log a power loss has left. */
export function withLandmark(landmarks: Cursor[], passed: Cursor): Cursor[] {
  const [latest] = landmarks;
  if (latest && Math.abs(passed.time - latest.time) < LANDMARK_SPACING_MS) return landmarks;
  return [passed, ...landmarks.slice(0, MAX_LANDMARKS - 1)];
}

export async function readLandmarks(db: Db): Promise<Cursor[]> {
  const [row] = await rowsOf(
    db,
    sql<{ text: string }>`select landmarks::text as text from brine_private.cursor`,
  );
  return row ? landmarksIn(row.text) : [];
}

function landmarksIn(json: string): Cursor[] {
  return validate(landmarksSchema, JSON.parse(json));
}

/** Every writer starts by locking the cursor's row, here or in `moveCursor`, so writers take turns. */
export async function lockCursor(tx: Db): Promise<void> {
  await sql`select from brine_private.cursor for update`.execute(tx);
}

/** A compare-and-set, in the transaction that writes the rows for `entries`. */
export async function moveCursor(tx: Db, from: Cursor, entries: readonly Cursor[]): Promise<Cursor> {
  let to = from;
  let brokenAt: number | undefined;
  for (const { sequence, time } of entries) {
    // Sequences repeat only after the broker has lost events that were already projected.
    if (sequence <= to.sequence) brokenAt = to.time;
    to = { sequence, time };
  }
  const [moved] = await rowsOf(
    tx,
    sql<{ text: string }>`update brine_private.cursor
      set sequence = ${to.sequence}, logged_at = ${timestamp(to.time)}
        ${brokenAt === undefined ? sql`` : sql`, broken_at = ${timestamp(brokenAt)}`}
      where sequence = ${from.sequence} and logged_at = ${timestamp(from.time)}
      returning landmarks::text as text`,
  );
  if (!moved) throw new CursorMovedError("another process moved the projection's cursor");
  const before = landmarksIn(moved.text);
  const landmarks = withLandmark(before, from);
  if (landmarks !== before)
    await sql`update brine_private.cursor set landmarks = ${JSON.stringify(landmarks)}::text::jsonb`.execute(
      tx,
    );
  return to;
}

/** Whether the entry was in the log when the cursor was taken. A reused sequence has a later time. */
export function isBehind(entry: Cursor, cursor: Cursor): boolean {
  return entry.sequence <= cursor.sequence && entry.time <= cursor.time;
}
