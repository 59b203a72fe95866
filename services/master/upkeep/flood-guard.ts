import { MAX_EVENT_BYTES } from "../../../libs/protocol/index.ts";
import type { Term } from "../term.ts";

const BURST_SECONDS = 10;
/** A large message counts as one event for each this many bytes. */
const BYTES_PER_EVENT = 256 * 1024;
/** What a dispatch entitles a minion to: its start, retries, and a return of the largest size. */
const EVENTS_PER_JOB = 16 + MAX_EVENT_BYTES / BYTES_PER_EVENT;
const MAX_SAVED_JOBS = 32;

export const COST = { event: 1, request: 0.05, runawayPattern: 400 } as const;

/** A token bucket for each minion. One that empties its bucket is cut off. */
export class FloodGuard {
  readonly #term: Term;
  readonly #cutOff: (minion: string) => void;
  readonly #buckets = new Map<string, { tokens: number; earned: number; at: number }>();

  constructor(term: Term, cutOff: (minion: string) => void) {
    this.#term = term;
    this.#cutOff = cutOff;
  }

  #bucket(minion: string, time: number): { tokens: number; earned: number } {
    const rate = this.#term.config.lastGood.settings.minion_event_rate;
    let bucket = this.#buckets.get(minion);
    if (!bucket) {
      bucket = { tokens: rate * BURST_SECONDS, earned: 0, at: time };
      this.#buckets.set(minion, bucket);
    }
    if (time > bucket.at) {
      bucket.tokens = Math.min(rate * BURST_SECONDS, bucket.tokens + (rate * (time - bucket.at)) / 1000);
      bucket.at = time;
    }
    return bucket;
  }

  credit(minion: string, time: number): void {
    const bucket = this.#bucket(minion, time);
    bucket.earned = Math.min(bucket.earned + EVENTS_PER_JOB, MAX_SAVED_JOBS * EVENTS_PER_JOB);
  }

  /** `time` is when the minion acted, so a master that reads a backlog doesn't take it for a burst. */
  charge(minion: string, cost: number, time: number, bytes = 0): void {
    const bucket = this.#bucket(minion, time);
    const total = cost + Math.floor(bytes / BYTES_PER_EVENT);
    if (bucket.earned >= total) bucket.earned -= total;
    else bucket.tokens -= total;
    if (bucket.tokens >= 0) return;
    this.#buckets.delete(minion);
    this.#cutOff(minion);
  }
}
