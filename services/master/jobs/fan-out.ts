import { pause } from "../../../libs/platform/index.ts";
import { reportFailure, type Term } from "../term.ts";
import { REACHED_PER_SECOND } from "./plan/windows.ts";

/** How many minions are sent a job in one go. */
export const SLICE = 250;
export const SLICES_UNDER_WAY = 16;
/** What the waits leave of `-t` to the last slice, unless that is more than half. */
const LAST_SLICE_KEEPS_MS = 5000;
/** The slices under way last a fleet far longer. */
const LOOK_EVERY_MS = 25;

type Sender = Pick<Term, "connection" | "clock" | "stalls" | "signal" | "log">;

export interface Errand {
  /** The job's `-t`. */
  readonly timeoutMs: number;
  send(minions: readonly string[], sparesAck: boolean): void;
  /** Whether an answer is due from a minion that was sent the job. */
  isAwaited(minion: string): boolean;
}

interface SentSlice {
  readonly minions: readonly string[];
  readonly at: number;
}

/**
 * Sends one job to many minions, a slice at a time. The next slice waits until the broker has taken the last, so
 * other jobs' messages never queue behind more than one, in the master or on its connection. It also waits for the
 * answers to an earlier one: a whole fleet's at once would keep brokers from each other's heartbeats.
 */
export class FanOut {
  readonly #term: Sender;
  readonly #errand: Errand;
  /** One that is added again keeps its place. */
  readonly #waiting = new Set<string>();
  #isSending = false;
  #isFirstRound = false;

  constructor(term: Sender, errand: Errand) {
    this.#term = term;
    this.#errand = errand;
  }

  get isSending(): boolean {
    return this.#isSending;
  }

  /** Acknowledgements would double the broker's writes, so a first round asks for none. Later ones make up for losses. */
  add(minions: readonly string[], isFirstRound: boolean): void {
    this.#isFirstRound = isFirstRound;
    for (const minion of minions) this.#waiting.add(minion);
    if (!this.#isSending) void this.#sendAll();
  }

  async #sendAll(): Promise<void> {
    const { connection, clock, stalls, signal } = this.#term;
    const queue = this.#waiting.values();
    const waitMs = longestWait(this.#errand.timeoutMs, this.#waiting.size);
    const underWay: SentSlice[] = [];
    let uncountedFrom = clock.monotonic();
    this.#isSending = true;
    try {
      while (this.#waiting.size > 0 && !signal.aborted) {
        const length = Math.min(this.#waiting.size, SLICE);
        const minions = Array.from({ length }, () => queue.next().value ?? "");
        for (const minion of minions) this.#waiting.delete(minion);
        this.#errand.send(minions, this.#isFirstRound);
        underWay.push({ minions, at: clock.monotonic() });
        await connection.flush();
        // The wait for its turn is not a minion's fault.
        if (stalls.note("broker", clock.monotonic() - uncountedFrom)) uncountedFrom = clock.monotonic();
        const oldest = underWay.length === SLICES_UNDER_WAY && this.#waiting.size > 0 && underWay.shift();
        // This one is not the broker's, and must lengthen no other job's window.
        if (oldest) uncountedFrom += await this.#awaitAnswers(oldest, waitMs);
      }
    } catch (error) {
      reportFailure(this.#term, "A dispatch", error);
    } finally {
      this.#isSending = false;
    }
  }

  /** Half will do, so that frozen hosts hold up nobody. Gives how long it waited. */
  async #awaitAnswers({ minions, at }: SentSlice, waitMs: number): Promise<number> {
    const { clock, signal } = this.#term;
    const began = clock.monotonic();
    const isOver = (): boolean =>
      signal.aborted ||
      clock.monotonic() >= at + waitMs ||
      minions.filter(this.#errand.isAwaited).length <= minions.length / 2;
    while (!isOver()) await pause(clock, LOOK_EVERY_MS);
    return clock.monotonic() - began;
  }
}

/** For one slice's answers, from its sending. A silent fleet is still reached at the rate that the default `-t` allows for. */
function longestWait(timeoutMs: number, minions: number): number {
  const allWaitsMs = Math.max(timeoutMs - LAST_SLICE_KEEPS_MS, timeoutMs / 2);
  return SLICE * SLICES_UNDER_WAY * Math.min(allWaitsMs / minions, 1000 / REACHED_PER_SECOND);
}
