import { createHash } from "node:crypto";
import { closeSync, createReadStream, openSync, readSync } from "node:fs";

export const HASH_CHUNK_BYTES = 256 * 1024;

let chunk: Buffer | undefined;

/** The hex digest of a file of any size. Other work goes on meanwhile. */
export async function hashFile(
  path: string | Buffer,
  algorithm = "sha256",
  signal?: AbortSignal,
): Promise<string> {
  const hash = createHash(algorithm);
  for await (const part of createReadStream(path, { highWaterMark: HASH_CHUNK_BYTES, signal }))
    hash.update(part);
  return hash.digest("hex");
}

/** Quicker for a small file, and for a caller that has its process to itself. */
export function hashFileSync(path: string | Buffer, algorithm = "sha256"): string {
  chunk ??= Buffer.allocUnsafe(HASH_CHUNK_BYTES);
  const hash = createHash(algorithm);
  const descriptor = openSync(path, "r");
  try {
    for (let size = readSync(descriptor, chunk); size > 0; size = readSync(descriptor, chunk)) {
      hash.update(chunk.subarray(0, size));
    }
  } finally {
    closeSync(descriptor);
  }
  return hash.digest("hex");
}
