import type { Stats } from "node:fs";
import { coalesced } from "../async/index.ts";
import { HASH_CHUNK_BYTES, hashFile, hashFileSync, stampOf } from "../fingerprint/index.ts";
import { StampedCache } from "./stamped-cache.ts";

const MAX_FILES = 100_000;

/** SHA-256 of files, remembered for as long as their `stat` can vouch for them. */
export class FileHashes {
  readonly #known = new StampedCache<string>(MAX_FILES);
  readonly #readings = new Map<string, { next(): Promise<string>; waiting: number }>();

  ofSync(path: string, stats: Stats): string {
    return this.#known.get(path, stats) ?? this.#known.keeper(path, stats)(hashFileSync(path));
  }

  /** Gives `undefined` for a large file that would have to be read. */
  ifQuick(path: string, stats: Stats): string | undefined {
    return stats.size <= HASH_CHUNK_BYTES ? this.ofSync(path, stats) : this.#known.get(path, stats);
  }

  /** Streams a large file, so that other work goes on meanwhile. Those who ask during a reading share the next. */
  async of(path: string, stats: Stats): Promise<string> {
    const quick = this.ifQuick(path, stats);
    if (quick) return quick;
    const key = `${stampOf(stats)} ${path}`;
    const reading = this.#readings.get(key) ?? {
      next: coalesced(
        async () => this.#known.get(path, stats) ?? this.#known.keeper(path, stats)(await hashFile(path)),
      ),
      waiting: 0,
    };
    this.#readings.set(key, reading);
    reading.waiting++;
    try {
      return await reading.next();
    } finally {
      if (--reading.waiting === 0) this.#readings.delete(key);
    }
  }
}
