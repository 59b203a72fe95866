import { type Clock, every } from "../../libs/platform/index.ts";

type Part = "master" | "broker";

/** Time in which no job could get from the master to a minion, or its answer back. */
export interface LostTime {
  readonly ms: number;
  /** Which part lost most of it. */
  readonly part: Part;
}

/** On the monotonic clock. */
interface Spell {
  readonly from: number;
  readonly to: number;
  readonly part: Part;
}

const TICK_MS = 250;
/** A shorter delay is no stall. */
const SHORTEST_MS = 500;
const MAX_SPELLS = 200;

/** Notices lost time: the master's own by its late timers, and the broker's by its slow answers. */
export class Stalls {
  readonly #clock: Clock;
  readonly #spells: Spell[] = [];
  readonly #unanswered = new Set<{ from: number }>();
  #awakeAt: number;

  constructor(clock: Clock, signal: AbortSignal) {
    this.#clock = clock;
    this.#awakeAt = clock.monotonic();
    const ticks = every(clock, TICK_MS, () => this.#wake()).unref();
    signal.addEventListener("abort", () => ticks.cancel());
  }

  /** After a stall, messages may be dealt with before the late timer, so every question begins with this. */
  #wake(): number {
    const now = this.#clock.monotonic();
    if (now - this.#awakeAt > TICK_MS + SHORTEST_MS) this.note("master", now - this.#awakeAt);
    this.#awakeAt = now;
    return now;
  }

  /** That part has just kept the fleet waiting for this long. Gives whether that is long enough to count. */
  note(part: Part, ms: number): boolean {
    if (ms < SHORTEST_MS) return false;
    const to = this.#clock.monotonic();
    if (this.#spells.push({ from: to - ms, to, part }) > MAX_SPELLS) this.#spells.shift();
    return true;
  }

  /** Counts the wait for an answer of the broker's, if it is slow. */
  async timing(answer: Promise<unknown>): Promise<void> {
    const question = { from: this.#clock.monotonic() };
    this.#unanswered.add(question);
    await answer.catch(() => undefined);
    this.#unanswered.delete(question);
    this.note("broker", this.#clock.monotonic() - question.from);
  }

  /** What was lost of the last `ms`. */
  within(ms: number): LostTime {
    const now = this.#wake();
    const waits = Array.from(this.#unanswered, ({ from }): Spell => ({ from, to: now, part: "broker" }));
    const spells = [...this.#spells, ...waits].filter(
      ({ from, to }) => to > now - ms && to - from >= SHORTEST_MS,
    );
    const lostMs = covered(spells, now - ms);
    // While the master stalls, the broker's answers look slow too.
    const ownMs = covered(
      spells.filter(({ part }) => part === "master"),
      now - ms,
    );
    return { ms: lostMs, part: 2 * ownMs >= lostMs ? "master" : "broker" };
  }
}

function covered(spells: readonly Spell[], since: number): number {
  let [ms, until] = [0, since];
  for (const { from, to } of spells.toSorted((a, b) => a.from - b.from)) {
    ms += Math.max(0, to - Math.max(from, until));
    until = Math.max(until, to);
  }
  return ms;
}
