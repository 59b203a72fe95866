import type { Stats } from "node:fs";
import { stampOf } from "../fingerprint/index.ts";
import { BoundedCache } from "./bounded-cache.ts";

/** The coarsest timestamps in use (FAT, some network file systems) tick every two seconds. */
const TIMESTAMP_TICK_MS = 2500;

/** Remembers what was read from each file for as long as its `stat` can vouch for it. */
export class StampedCache<Item> {
  readonly #known: BoundedCache<string, { stamp: string; item: Item }>;

  constructor(maxWeight: number) {
    this.#known = new BoundedCache(maxWeight);
  }

  get(path: string, stats: Stats): Item | undefined {
    const known = this.#known.get(path);
    return known?.stamp === stampOf(stats) ? known.item : undefined;
  }

  /** Call it before reading the file, and give what was read to the function that it returns. */
  keeper(path: string, stats: Stats, weight = 1): (item: Item) => Item {
    // A file read in the tick of its last change could change again and keep its stamp.
    const isSettled = Date.now() - stats.ctimeMs > TIMESTAMP_TICK_MS;
    return (item) => {
      if (isSettled) this.#known.set(path, { stamp: stampOf(stats), item }, weight);
      return item;
    };
  }
}
