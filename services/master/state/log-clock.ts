import type { Clock } from "../../../libs/platform/index.ts";
import type { LogEntry } from "../../../libs/protocol/index.ts";

/** Log times that were read with one offset from this process's clock. */
interface Stretch {
  from: number;
  to: number;
  readonly offsetMs: number;
}

const TOLERANCE_MS = 100;
const SMALLEST_STEP_MS = 1000;
const MAX_REMEMBERED = 1000;

/**
 * Turns the log's times into this process's monotonic time. The log is stamped by the broker's wall clock, which
 * may step, so an entry counts from when it was read. In doubt it gives the later time, so that no wait is cut short.
 */
export class LogClock {
  readonly #clock: Clock;
  readonly #stretches: Stretch[] = [];
  /** How far the log's clock leapt ahead of the masters' between two terms. */
  readonly #leaps: { before: number; ms: number }[] = [];
  #skewMs = Number.POSITIVE_INFINITY;
  #isLive = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** The backlog has been read, and entries come as they are stored. */
  goLive(): void {
    this.#isLive = true;
  }

  observe({ event, time, restoredId }: LogEntry): void {
    if (event.type === "leading") {
      const ms = time - event.at - this.#skewMs;
      if (ms > SMALLEST_STEP_MS) remember(this.#leaps, { before: time, ms });
      this.#skewMs = time - event.at;
    }
    // An event that was written back is as old as its time says.
    if (!this.#isLive || restoredId) return;
    const offsetMs = this.#clock.monotonic() - time;
    const last = this.#stretches.at(-1);
    if (last && Math.abs(offsetMs - last.offsetMs) <= TOLERANCE_MS) {
      last.from = Math.min(last.from, time);
      last.to = Math.max(last.to, time);
    } else remember(this.#stretches, { from: time, to: time, offsetMs });
  }

  /** After a step back the log shows some times twice, and this gives the later; so convert a time once. */
  toMonotonic(time: number): number {
    const stretch = this.#stretches.findLast(({ from, to }) => from <= time && time <= to);
    if (stretch) return time + stretch.offsetMs;
    const [first] = this.#stretches;
    if (!first) return this.#clock.monotonic();
    const leaptMs = this.#leaps.reduce((sum, { before, ms }) => (time < before ? sum + ms : sum), 0);
    return Math.min(time + leaptMs, first.from) + first.offsetMs;
  }

  now(): number {
    return this.#clock.monotonic();
  }
}

function remember<Item>(items: Item[], item: Item): void {
  if (items.push(item) > MAX_REMEMBERED) items.shift();
}
