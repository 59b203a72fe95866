import { createHash } from "node:crypto";
import type { ScheduleEntry } from "./entries.ts";

/**
 * When an entry runs, for minions and masters alike. It reads no clock: all follows from the entry's cursor, the
 * time up to which its runs are accounted for. Whoever stores the cursor before each run repeats none.
 */

/** A run that can't start within this long of its time is missed. */
export const GRACE_MS = 60_000;
/** A cursor further ahead than this was written by a wrong clock. */
const MAX_AHEAD_MS = 86_400_000;
const MAX_COUNTED = 1000;

export interface Missed {
  readonly count: number;
  readonly first: number;
  readonly last: number;
  /** The counting stopped, and `count` is too low. */
  readonly isCut: boolean;
}

export interface Step {
  readonly cursor: number;
  readonly runs?: boolean;
  readonly missed?: Missed | undefined;
  /** Nothing is to be done before then. Without it, ask again at once. */
  readonly waitUntil?: number;
}

/** Names the times that a cursor was kept for, and shows nothing of them. */
export function timingOf({ timetable }: ScheduleEntry): string {
  return createHash("sha256").update(timetable.signature).digest("base64url").slice(0, 16);
}

/** The splay is drawn from the host's name, so a restart or a failover moves no run. */
function startOf({ name, splayMs: [from, to] }: ScheduleEntry, due: number, host: string): number {
  if (from === to) return due + from;
  const fraction = createHash("sha256").update(`${host} ${name} ${due}`).digest().readUInt32BE() / 2 ** 32;
  return due + from + fraction * (to - from);
}

export function nextStep(entry: ScheduleEntry, given: number, now: number, host: string): Step {
  const { next, everyMs, allows } = entry.timetable;
  // After a step back of the clock, a time of day must not come twice, but an interval counts on.
  const cursor = given - now > (everyMs ? 0 : MAX_AHEAD_MS) ? now : given;
  const due = next(cursor);
  if (due === undefined) return { cursor, waitUntil: Number.POSITIVE_INFINITY };
  const start = startOf(entry, due, host);
  if (start > now) return { cursor, waitUntil: start };
  if (now - start > GRACE_MS) return afterAbsence(entry, cursor, now, host);
  // This run stands for any others that fell due while it waited.
  return { cursor: everyMs ? now - ((now - due) % everyMs) : now, runs: allows(due) };
}

function afterAbsence(entry: ScheduleEntry, from: number, now: number, host: string): Step {
  const { next, allows } = entry.timetable;
  const lost: number[] = [];
  let [cursor, due, looked] = [from, next(from), 0];
  for (; due !== undefined && now - startOf(entry, due, host) > GRACE_MS && looked < MAX_COUNTED; looked++) {
    if (allows(due)) lost.push(due);
    [cursor, due] = [due, next(due)];
  }
  const isCut = looked === MAX_COUNTED;
  if (isCut) cursor = Math.max(cursor, now - GRACE_MS - entry.splayMs[1]);
  const isAnotherDue = (next(cursor) ?? Number.POSITIVE_INFINITY) <= now;
  const runs = entry.catchesUp && lost.length > 0 && !isAnotherDue && allows(now);
  if (runs && !isCut) lost.pop();
  const [first, last] = [lost[0], isCut ? cursor : lost.at(-1)];
  const missed =
    first === undefined || last === undefined ? undefined : { count: lost.length, first, last, isCut };
  return { cursor: runs ? now : cursor, runs, missed };
}

/** When the entry next runs, if that is within its next thousand times. */
export function nextRunOf(entry: ScheduleEntry, cursor: number, host: string): number | undefined {
  const { next, allows } = entry.timetable;
  for (
    let due = next(cursor), looked = 0;
    due !== undefined && looked < MAX_COUNTED;
    due = next(due), looked++
  )
    if (allows(due)) return startOf(entry, due, host);
  return undefined;
}

export function describeMissed({ count, first, last, isCut }: Missed): string {
  const utc = (time: number): string => `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;
  if (count === 1 && !isCut) return `The run that was due at ${utc(first)} was missed`;
  return `${isCut ? "At least " : ""}${count} runs that were due from ${utc(first)} to ${utc(last)} were missed`;
}
