import { createHash } from "node:crypto";
import { closeSync, createReadStream, openSync, readSync, type Stats } from "node:fs";
import { BoundedCache } from "./bounded-cache.ts";

/** The coarsest timestamps in use (FAT, some network file systems) tick every two seconds. */
const TIMESTAMP_TICK_MS = 2500;
const CHUNK_BYTES = 256 * 1024;
const MAX_FILES = 100_000;

/** Changes whenever the file does, except for an edit within the same tick of the clock. */
export function stampOf(stats: Stats): string {
  return `${stats.dev}:${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}`;
}

/** SHA-256 of files, remembered for as long as their `stat` can vouch for them. */
export class FileHashes {
  readonly #known = new BoundedCache<string, { stamp: string; sha256: string }>(MAX_FILES);

  ofSync(path: string, stats: Stats): string {
    const known = this.#recall(path, stats);
    if (known) return known;
    const startedAt = Date.now();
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
    return this.#remember(path, stats, startedAt, hash.digest("hex"));
  }

  /** Streams a large file, so that other work goes on meanwhile. */
  async of(path: string, stats: Stats): Promise<string> {
    if (stats.size <= CHUNK_BYTES) return this.ofSync(path, stats);
    const known = this.#recall(path, stats);
    if (known) return known;
    const startedAt = Date.now();
    const hash = createHash("sha256");
    for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES })) hash.update(chunk);
    return this.#remember(path, stats, startedAt, hash.digest("hex"));
  }

  #recall(path: string, stats: Stats): string | undefined {
    const known = this.#known.get(path);
    return known?.stamp === stampOf(stats) ? known.sha256 : undefined;
  }

  #remember(path: string, stats: Stats, startedAt: number, sha256: string): string {
    // A file read in the tick of its last change could change again and keep its stamp.
    const isSettled = startedAt - stats.ctimeMs > TIMESTAMP_TICK_MS;
    if (isSettled) this.#known.set(path, { stamp: stampOf(stats), sha256 });
    return sha256;
  }
}
