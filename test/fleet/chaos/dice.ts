import { createHash } from "node:crypto";

/** Seeded choices. Each purpose has a series of its own, so that timing in one doesn't shift another. */
export class Dice {
  readonly #series: string;
  #throws = 0;

  constructor(seed: number, purpose: string) {
    this.#series = `${seed} ${purpose}`;
  }

  fraction(): number {
    return (
      createHash("sha256")
        .update(`${this.#series} ${this.#throws++}`)
        .digest()
        .readUInt32BE() /
      2 ** 32
    );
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
