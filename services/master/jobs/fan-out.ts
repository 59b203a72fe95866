import { reportFailure, type Term } from "../term.ts";

/** How many minions are sent a job in one go. */
export const SLICE = 250;

type Send = (minions: readonly string[], sparesAck: boolean) => void;
type Sender = Pick<Term, "connection" | "clock" | "stalls" | "signal" | "log">;

/**
 * Sends one job to many minions, a slice at a time. The next slice waits until the broker has taken the last, so
 * other jobs' messages never queue behind more than one, in the master or on its connection.
 */
export class FanOut {
  readonly #term: Sender;
  readonly #send: Send;
  /** One that is added again keeps its place. */
  readonly #waiting = new Set<string>();
  #isSending = false;
  #isFirstRound = false;

  constructor(term: Sender, send: Send) {
    this.#term = term;
    this.#send = send;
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
    let uncountedFrom = clock.monotonic();
    this.#isSending = true;
    try {
      while (this.#waiting.size > 0 && !signal.aborted) {
        const length = Math.min(this.#waiting.size, SLICE);
        const slice = Array.from({ length }, () => queue.next().value ?? "");
        for (const minion of slice) this.#waiting.delete(minion);
        this.#send(slice, this.#isFirstRound);
        await connection.flush();
        // The wait for its turn is not a minion's fault.
        if (stalls.note("broker", clock.monotonic() - uncountedFrom)) uncountedFrom = clock.monotonic();
      }
    } catch (error) {
      reportFailure(this.#term, "A dispatch", error);
    } finally {
      this.#isSending = false;
    }
  }
}
