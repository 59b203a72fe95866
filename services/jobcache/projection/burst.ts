import { type BusConnection, readStreamInfo } from "../../../libs/bus/index.ts";
import { pause } from "../../../libs/platform/index.ts";
import type { LogEvent } from "../../../libs/protocol/index.ts";

/**
 * No job waits for the projection, so it stands back while a large job's minions answer. It then takes nothing from
 * that job on a host that they share, and stores the answers in a few large batches.
 */

const LARGE_FROM_MINIONS = 1000;
const LOOK_EVERY_MS = 250;
/** With fewer new events between two looks, the burst has paused. */
const BURST_EVENTS = 100;
/** The more answers are due, the longer it may pause, as for a broker's garbage collection. */
const PAUSE_MS_PER_ANSWER = 0.1;
const LONGEST_MS = 30_000;

/** How many minions the event releases a job to, if that is enough for a burst; else 0. */
export function burstFrom(event: LogEvent): number {
  const isStep = event.type === "published" || event.type === "advanced";
  const released = (isStep && event.release?.minions.length) || 0;
  return released >= LARGE_FROM_MINIONS ? released : 0;
}

/**
 * Ends with the burst, or as soon as `isNeeded`. The log never gets far past `lastAnswer`, where one answer of each
 * minion would end, so large jobs in a row can't starve the history. Never rejects.
 */
export async function outwaitBurst(
  connection: BusConnection,
  lastAnswer: number,
  isNeeded: () => boolean,
): Promise<void> {
  const { clock } = connection;
  const giveUpAt = clock.monotonic() + LONGEST_MS;
  let before = Number.NEGATIVE_INFINITY;
  let flowedAt = 0;
  while (!isNeeded() && clock.monotonic() < giveUpAt) {
    // Without an answer the reader goes on, and finds out what is wrong.
    const info = await readStreamInfo(connection, 2000).catch(() => undefined);
    const end = info?.state.last_seq ?? lastAnswer;
    if (end - before >= BURST_EVENTS) flowedAt = clock.monotonic();
    if (end >= lastAnswer || clock.monotonic() - flowedAt > (lastAnswer - end) * PAUSE_MS_PER_ANSWER) return;
    before = end;
    await pause(clock, LOOK_EVERY_MS);
  }
}
