import type { Refused } from "../../libs/protocol/index.ts";

export type Refusal = Omit<Refused, "type" | "id">;
type Actor = Pick<Refusal, "user" | "via" | "source">;

/** So many at once, and then so many in each round. */
interface Rate {
  readonly burst: number;
  readonly perRound: number;
}

const EACH: Rate = { burst: 100, perRound: 2 };
const TOGETHER: Rate = { burst: 500, perRound: 6 };
const ACTORS_SUMMED_UP = 10;

class Allowances {
  /** What each has used, and not yet got back. */
  readonly #spent = new Map<string, number>();
  readonly #rate: Rate;

  constructor(rate: Rate) {
    this.#rate = rate;
  }

  isSpent(name: string): boolean {
    return (this.#spent.get(name) ?? 0) >= this.#rate.burst;
  }

  spend(name: string): void {
    this.#spent.set(name, (this.#spent.get(name) ?? 0) + 1);
  }

  refill(): void {
    for (const [name, spent] of this.#spent) {
      if (spent > this.#rate.perRound) this.#spent.set(name, spent - this.#rate.perRound);
      else this.#spent.delete(name);
    }
  }
}

/** Bounds how many refusals are recorded one by one, and counts the others. */
export class RefusalBudget {
  readonly #each = new Allowances(EACH);
  readonly #together = new Allowances(TOGETHER);
  readonly #heldBack = new Map<string, Actor & { count: number }>();

  /** Those who have proved who they are have an allowance of their own, so strangers can't crowd them out. */
  admits({ user, via, source }: Actor, crowd: "known" | "strangers"): boolean {
    const name = JSON.stringify([crowd, user, via, source]);
    if (!this.#each.isSpent(name) && !this.#together.isSpent(crowd)) {
      this.#each.spend(name);
      this.#together.spend(crowd);
      return true;
    }
    const isNamed = this.#heldBack.has(name) || this.#heldBack.size < ACTORS_SUMMED_UP;
    const key = isNamed ? name : "";
    const tally = this.#heldBack.get(key) ?? { ...(isNamed && { user, via, source }), count: 0 };
    tally.count++;
    this.#heldBack.set(key, tally);
    return false;
  }

  /** Gives records that stand for all that the round has held back. */
  endRound(): Refusal[] {
    const detail = "These refusals came too fast to record each.";
    const sums = Array.from(this.#heldBack.values(), (tally) => ({ ...tally, action: "flood", detail }));
    this.#heldBack.clear();
    this.#each.refill();
    this.#together.refill();
    return sums;
  }
}
