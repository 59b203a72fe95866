import type { Clock } from "../../../libs/platform/index.ts";
import { readClock } from "../../../libs/protocol/index.ts";
import type { Uplink } from "./uplink.ts";

/** Far more than two quartz clocks drift apart. */
const DRIFT = 1.0002;
const UPTIME_TICK_MS = 1000;

export interface Moment {
  readonly monotonic: number;
  /** Unlike the monotonic clock, it counts the time that the host was suspended. */
  readonly sinceBoot: number;
}

/** The wall clock and the monotonic one part by more than this only through a step or a suspension. */
const SAME_PACE_MS = 100;

/** The master's time as this minion knows it. The host's own wall clock plays no part. */
export class MasterClock {
  readonly #uplink: Uplink;
  readonly #clock: Clock;
  #lastRead = { monotonic: 0, wall: Number.NEGATIVE_INFINITY, sinceBoot: 0 };
  #reading: { epoch: string; now: number; askedAt: Moment } | undefined;

  constructor(uplink: Uplink, clock: Clock) {
    this.#uplink = uplink;
    this.#clock = clock;
  }

  /** The uptime is read from a file, so only when the host may have been suspended, which moves the wall clock too. */
  thisMoment(): Moment {
    const [monotonic, wall] = [this.#clock.monotonic(), this.#clock.wall()];
    if (Math.abs(wall - this.#lastRead.wall - (monotonic - this.#lastRead.monotonic)) > SAME_PACE_MS)
      this.#lastRead = { monotonic, wall, sinceBoot: this.#clock.sinceBoot() };
    return { monotonic, sinceBoot: this.#lastRead.sinceBoot + monotonic - this.#lastRead.monotonic };
  }

  /** The master read its clock after `askedAt`, so counting from then never gives too early a time. */
  learn(reading: { epoch: string; now: number }, askedAt: Moment): void {
    this.#reading = { epoch: reading.epoch, now: reading.now, askedAt };
    this.#uplink.epoch = reading.epoch;
  }

  /** The latest that the master's clock can show now; `undefined` before any reading. */
  latest(): number | undefined {
    if (!this.#reading) return undefined;
    const { now, askedAt } = this.#reading;
    const { monotonic, sinceBoot } = this.thisMoment();
    return (
      now + DRIFT * Math.max(monotonic - askedAt.monotonic, sinceBoot - askedAt.sinceBoot - UPTIME_TICK_MS)
    );
  }

  /** For timestamps, which can make do with the host's clock. */
  now(): number {
    return this.latest() ?? this.#clock.wall();
  }

  /** Whether a deadline surely still holds; `undefined` while the time on that master's clock is unknown. */
  async holds({
    epoch,
    sentAt,
    startBy,
  }: {
    epoch: string;
    sentAt: number;
    startBy: number;
  }): Promise<boolean | undefined> {
    const judge = (): boolean | undefined => {
      const latest = this.latest() ?? 0;
      // The log's clock may step between two terms, so one term's time says nothing about another's.
      return epoch === this.#reading?.epoch && latest >= sentAt ? latest < startBy : undefined;
    };
    if (judge()) return true;
    // The reading is old, or another term's. Should no master answer, it stands.
    const askedAt = this.thisMoment();
    await this.#uplink.ask(readClock, { wallClock: this.#clock.wall() }, { timeoutMs: 3000 }).then(
      (reading) => this.learn(reading, askedAt),
      () => undefined,
    );
    return judge();
  }
}
