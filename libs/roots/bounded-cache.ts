/** Keeps entries up to a total weight, and drops the oldest first. */
export class BoundedCache<Key, Item> {
  readonly #entries = new Map<Key, { item: Item; weight: number }>();
  readonly #maxWeight: number;
  #weight = 0;

  constructor(maxWeight: number) {
    this.#maxWeight = maxWeight;
  }

  get(key: Key): Item | undefined {
    return this.#entries.get(key)?.item;
  }

  set(key: Key, item: Item, weight = 1): void {
    this.#delete(key);
    if (weight > this.#maxWeight) return;
    this.#entries.set(key, { item, weight });
    this.#weight += weight;
    if (this.#weight <= this.#maxWeight) return;
    // Frees a quarter at once: finding a Map's oldest key gets slow after many single deletions.
    for (const oldest of this.#entries.keys()) {
      if (oldest === key || this.#weight <= this.#maxWeight * 0.75) break;
      this.#delete(oldest);
    }
  }

  #delete(key: Key): void {
    this.#weight -= this.#entries.get(key)?.weight ?? 0;
    this.#entries.delete(key);
  }
}
