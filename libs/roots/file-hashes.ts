import type { Stats } from "node:fs";
import { HASH_CHUNK_BYTES, hashFile, hashFileSync } from "../fingerprint/index.ts";
import { StampedCache } from "./stamped-cache.ts";

const MAX_FILES = 100_000;

/** SHA-256 of files, remembered for as long as their `stat` can vouch for them. */
export class FileHashes {
  readonly #known = new StampedCache<string>(MAX_FILES);

  ofSync(path: string, stats: Stats): string {
    return this.#known.get(path, stats) ?? this.#known.keeper(path, stats)(hashFileSync(path));
  }

  /** Streams a large file, so that other work goes on meanwhile. */
  async of(path: string, stats: Stats): Promise<string> {
    if (stats.size <= HASH_CHUNK_BYTES) return this.ofSync(path, stats);
    return this.#known.get(path, stats) ?? this.#known.keeper(path, stats)(await hashFile(path));
  }
}
