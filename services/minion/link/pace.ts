import type { BusConnection } from "../../../libs/bus/index.ts";
import { MAX_PARTS, PART_BYTES, subjectOf } from "../../../libs/protocol/index.ts";

/** A connection carries one message at a time, so a large one holds up jobs and pings. These rules keep that short. */

/** Up to this size, an event is sent with no regard to the link. */
export const SMALL_EVENT_BYTES = 64 * 1024;
export const FIRST_PART_BYTES = 32 * 1024;
const SMALLEST_PART_BYTES = 4096;
const PART_TAKES_MS = 500;
const MAX_GROWTH = 16;
/** Subscribers can read only an event that is whole, which is worth a longer wait. */
const WHOLE_TAKES_MS = 3000;
const PROBE_SHARE = 1 / 16;

/** The size for the next part, from the time that the last one took. */
export function pacedSize(lastBytes: number, tookMs: number): number {
  const growth = Math.min(PART_TAKES_MS / Math.max(tookMs, 1), MAX_GROWTH);
  return Math.max(Math.floor(lastBytes * growth), SMALLEST_PART_BYTES);
}

/** As near to `wanted` as lets the rest fit into the parts that readers take. */
export function allowedSize(wanted: number, bytesLeft: number, partsStored: number): number {
  return Math.min(Math.max(wanted, Math.ceil(bytesLeft / (MAX_PARTS - partsStored))), PART_BYTES, bytesLeft);
}

/**
 * How long what `send` writes takes on the wire: the time between the answers to a ping before it and one after
 * it, so neither the round trip nor the broker's disk counts. It stops waiting when `send`'s promise settles.
 */
export function timeOnWire(connection: BusConnection, send: () => Promise<unknown>): Promise<number> {
  const { clock } = connection;
  let from = clock.monotonic();
  connection.flush().then(
    () => {
      from = clock.monotonic();
    },
    () => undefined,
  );
  return Promise.race([send(), connection.flush()]).then(() => clock.monotonic() - from);
}

/** Whether the link carries a message of this size soon enough. A second probe forgives a busy moment. */
export async function carriesWhole(
  connection: BusConnection,
  minion: string,
  bytes: number,
): Promise<boolean> {
  if (bytes <= SMALL_EVENT_BYTES) return true;
  if (bytes > PART_BYTES) return false;
  const probe = (): Promise<void> => {
    // A request with no reply subject is dropped unread.
    connection.publish(subjectOf("ask", minion), new Uint8Array(Math.ceil(bytes * PROBE_SHARE)));
    return new Promise((resolve) => connection.clock.after(WHOLE_TAKES_MS, resolve).unref());
  };
  const isQuick = async (): Promise<boolean> =>
    (await timeOnWire(connection, probe)) <= WHOLE_TAKES_MS * PROBE_SHARE;
  return (await isQuick()) || isQuick();
}
