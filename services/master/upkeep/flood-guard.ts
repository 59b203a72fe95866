import { MAX_EVENT_BYTES } from "../../../libs/protocol/index.ts";
import type { Term } from "../term.ts";

/** In events. */
export const COST = { event: 1, request: 0.05, runawayPattern: 400 } as const;

/** For each of events and bytes: how it refills for each unit of `minion_event_rate`, and what a dispatch adds. */
const EVENTS = { perSecond: 1, burstSeconds: 10, perJob: 16, mostEarned: 4000 };
const BYTES = {
  perSecond: 5 * 1024,
  burstSeconds: 256,
  perJob: 2 * MAX_EVENT_BYTES,
  mostEarned: 8 * MAX_EVENT_BYTES,
};

class Bucket {
  readonly #rule: typeof EVENTS;
  #tokens = Number.POSITIVE_INFINITY;
  /** What jobs entitle the minion to, beyond the rate. */
  #earned = 0;
  #at = 0;

  constructor(rule: typeof EVENTS) {
    this.#rule = rule;
  }

  credit(): void {
    this.#earned = Math.min(this.#earned + this.#rule.perJob, this.#rule.mostEarned);
  }

  /** Gives whether there was enough. */
  spend(amount: number, time: number, rate: number): boolean {
    const perSecond = rate * this.#rule.perSecond;
    const refill = (perSecond * Math.max(time - this.#at, 0)) / 1000;
    this.#tokens = Math.min(this.#tokens + refill, perSecond * this.#rule.burstSeconds);
    this.#at = Math.max(time, this.#at);
    if (this.#earned >= amount) this.#earned -= amount;
    else this.#tokens -= amount;
    return this.#tokens >= 0;
  }
}

/** Token buckets for each minion. One that empties a bucket is cut off. */
export class FloodGuard {
  readonly #term: Term;
  readonly #cutOff: (minion: string) => void;
  readonly #buckets = new Map<string, { events: Bucket; bytes: Bucket }>();

  constructor(term: Term, cutOff: (minion: string) => void) {
    this.#term = term;
    this.#cutOff = cutOff;
  }

  #bucketsOf(minion: string): { events: Bucket; bytes: Bucket } {
    let buckets = this.#buckets.get(minion);
    if (!buckets) {
      buckets = { events: new Bucket(EVENTS), bytes: new Bucket(BYTES) };
      this.#buckets.set(minion, buckets);
    }
    return buckets;
  }

  /** A job was dispatched to it. */
  credit(minion: string): void {
    const { events, bytes } = this.#bucketsOf(minion);
    events.credit();
    bytes.credit();
  }

  /** `time` is when the minion acted, so a master that reads a backlog doesn't take it for a burst. */
  charge(minion: string, cost: number, time: number, size = 0): void {
    const rate = this.#term.config.lastGood.settings.minion_event_rate;
    const { events, bytes } = this.#bucketsOf(minion);
    if (events.spend(cost, time, rate) && bytes.spend(size, time, rate)) return;
    this.#buckets.delete(minion);
    this.#cutOff(minion);
  }
}
