import { createHash } from "node:crypto";
import { closeSync, createReadStream, openSync, readSync, type Stats } from "node:fs";
import { StampedCache } from "./stamped-cache.ts";

const CHUNK_BYTES = 256 * 1024;
const MAX_FILES = 100_000;

/** SHA-256 of files, remembered for as long as their `stat` can vouch for them. */
export class FileHashes {
  readonly #known = new StampedCache<string>(MAX_FILES);

  ofSync(path: string, stats: Stats): string {
    const known = this.#known.get(path, stats);
    if (known) return known;
    const keep = this.#known.keeper(path, stats);
    const hash = createHash("sha256");
    const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, stats.size + 1));
    const descriptor = openSync(path, "r");
    try {
      for (let size = readSync(descriptor, chunk); size > 0; size = readSync(descriptor, chunk)) {
        hash.update(chunk.subarray(0, size));
      }
    } finally {
      closeSync(descriptor);
    }
    return keep(hash.digest("hex"));
  }

  /** Streams a large file, so that other work goes on meanwhile. */
  async of(path: string, stats: Stats): Promise<string> {
    if (stats.size <= CHUNK_BYTES) return this.ofSync(path, stats);
    const known = this.#known.get(path, stats);
    if (known) return known;
    const keep = this.#known.keeper(path, stats);
    const hash = createHash("sha256");
    for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES })) hash.update(chunk);
    return keep(hash.digest("hex"));
  }
}
