import { EventEmitter, once } from "node:events";
import { type BusConnection, type Cursor, readMessage, readStreamInfo } from "../../../libs/bus/index.ts";
import type { Lag } from "../../../libs/protocol/index.ts";
import { isBehind } from "../database/cursor.ts";
import type { SetAsideSummary } from "../database/set-aside.ts";

/** How slowly a busy database may take a large event, and the most that a query waits for such events. */
const SLOWEST_BYTES_PER_MS = 500;
const LONGEST_WAIT_MS = 60_000;

/** How far the projection has come. It keeps its last values while the database is down. */
export class Progress {
  cursor: Cursor = { sequence: 0, time: 0 };
  setAside: SetAsideSummary = { setAside: 0, setAsideEvents: [] };
  /** Events projected by this process. */
  projected = 0;
  /** The log holds nothing unprojected up to here. It passes the cursor where the log's end was trimmed. */
  #position = 0;
  #busyUntil = 0;
  readonly #moves = new EventEmitter().setMaxListeners(0);

  /** Whether a query is waiting for the projection. */
  get isAwaited(): boolean {
    return this.#moves.listenerCount("move") > 0;
  }

  moveTo(position: number): void {
    this.#position = position;
    this.#moves.emit("move");
  }

  /**
   * Compares the cursor that `read` finds in the database with what was committed before it looked. An older one
   * means that the database was restored: the progress then goes back to it, and this gives false.
   */
  async verify(read: () => Promise<Cursor>): Promise<boolean> {
    const committed = this.cursor;
    const stored = await read();
    if (isBehind(committed, stored)) return true;
    this.cursor = stored;
    this.moveTo(Math.min(this.#position, stored.sequence));
    this.#moves.emit("rewind");
    return false;
  }

  /** Gives the way to stop listening. */
  onRewind(listener: () => void): () => void {
    this.#moves.on("rewind", listener);
    return () => this.#moves.off("rewind", listener);
  }

  /** Allows time for a large event, or a part of one, that has just been read. */
  expectLarge(bytes: number, now: number): void {
    this.#busyUntil = Math.min(
      Math.max(this.#busyUntil, now) + bytes / SLOWEST_BYTES_PER_MS,
      now + LONGEST_WAIT_MS,
    );
  }

  /**
   * Waits for the projection to reach what the log holds now; gives the lag if it doesn't in time.
   * With `awaitsLarge`, the time that large events need is added.
   */
  async lagAfter(connection: BusConnection, waitMs: number, awaitsLarge = false): Promise<Lag | undefined> {
    const { clock } = connection;
    const end = (await readStreamInfo(connection)).state.last_seq;
    const began = clock.monotonic();
    while (this.#position < end) {
      const extraMs = awaitsLarge ? Math.min(Math.max(this.#busyUntil - began, 0), LONGEST_WAIT_MS) : 0;
      const leftMs = began + waitMs + extraMs - clock.monotonic();
      if (leftMs <= 0) break;
      const patience = new AbortController();
      const timer = clock.after(leftMs, () => patience.abort());
      await once(this.#moves, "move", { signal: patience.signal }).catch(() => undefined);
      timer.cancel();
    }
    return measureLag(connection, { sequence: this.#position, time: this.cursor.time }, end);
  }
}

/** The seconds are the age of the oldest event that waits. */
export async function measureLag(
  connection: BusConnection,
  cursor: Cursor,
  end: number,
): Promise<Lag | undefined> {
  if (cursor.sequence >= end) return undefined;
  const next = await readMessage(connection, { seq: cursor.sequence + 1 });
  const now = connection.clock.wall();
  const since = next?.time ?? (cursor.time || now);
  return { events: end - cursor.sequence, seconds: Math.max(Math.round(now - since), 0) / 1000 };
}
