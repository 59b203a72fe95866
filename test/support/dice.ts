import { createHash } from "node:crypto";

/** Seeded choices. Each purpose has a series of its own, so that timing in one doesn't shift another. */
export class Dice {
  readonly #state: Uint32Array;

  constructor(seed: number, purpose: string) {
    const digest = createHash("sha256").update(`${seed} ${purpose}`).digest();
    this.#state = Uint32Array.from([0, 4, 8, 12], (at) => digest.readUInt32BE(at));
  }

  /** Marsaglia's xorshift128. */
  fraction(): number {
    const state = this.#state;
    const mixed = state[0] ^ (state[0] << 11);
    state.copyWithin(0, 1);
    state[3] ^= (state[3] >>> 19) ^ mixed ^ (mixed >>> 8);
    return state[3] / 2 ** 32;
  }

  chance(share: number): boolean {
    return this.fraction() < share;
  }

  between(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)];
  }

  shuffled<T>(items: readonly T[]): T[] {
    return items
      .map((item) => ({ item, lot: this.fraction() }))
      .sort((a, b) => a.lot - b.lot)
      .map(({ item }) => item);
  }
}
