import { EventEmitter, once } from "node:events";
import { type BusConnection, type Cursor, readMessage, readStreamInfo } from "../../../libs/bus/index.ts";
import type { Lag } from "../../../libs/protocol/index.ts";
import type { SetAsideSummary } from "../database/set-aside.ts";

/** How far the projection has come. It keeps its last values while the database is down. */
export class Progress {
  cursor: Cursor = { sequence: 0, time: 0 };
  setAside: SetAsideSummary = { setAside: 0, setAsideEvents: [] };
  /** Events projected by this process. */
  projected = 0;
  /** The log holds nothing unprojected up to here. It passes the cursor where the log's end was trimmed. */
  #position = 0;
  readonly #moves = new EventEmitter().setMaxListeners(0);

  moveTo(position: number): void {
    this.#position = position;
    this.#moves.emit("move");
  }

  /** Waits for the projection to reach what the log holds now; gives the lag if it doesn't in time. */
  async lagAfter(connection: BusConnection, waitMs: number): Promise<Lag | undefined> {
    const end = (await readStreamInfo(connection)).state.last_seq;
    if (this.#position >= end) return undefined;
    const patience = new AbortController();
    const { signal } = patience;
    const timer = connection.clock.after(waitMs, () => patience.abort());
    while (this.#position < end && !signal.aborted)
      await once(this.#moves, "move", { signal }).catch(() => undefined);
    timer.cancel();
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
