import { closeSync, fstatSync, openSync, readFileSync, readSync, type Stats, statSync } from "node:fs";
import { MAX_DIFF_BYTES, textDiff } from "../files/index.ts";
import { looksBinary, onDisk, toText } from "../system/index.ts";
import { hasDigest } from "./digest.ts";
import type { Source } from "./source.ts";

const PIECE_BYTES = 512 * 1024;

/** What a file should hold. A source stays on disk, whatever its size. */
export type Content = Buffer | Pick<Source, "digest" | "fetch">;

export function holds(path: string, stats: Stats, content: Content): boolean {
  if (!Buffer.isBuffer(content)) return hasDigest(path, content.digest);
  return stats.size === content.length && readFileSync(onDisk(path)).equals(content);
}

export async function dataOf(content: Content): Promise<Buffer | AsyncIterable<Buffer>> {
  if (Buffer.isBuffer(content)) return content;
  const path = await content.fetch();
  // Opens the file only once someone reads, so a write that fails early leaks nothing.
  return { [Symbol.asyncIterator]: () => piecesOf(path) };
}

/** All pieces share one buffer, so each must be written before the next is taken. */
async function* piecesOf(path: string): AsyncGenerator<Buffer> {
  const descriptor = openSync(path, "r");
  try {
    const buffer = Buffer.allocUnsafe(Math.min(fstatSync(descriptor).size || PIECE_BYTES, PIECE_BYTES));
    for (let size = readSync(descriptor, buffer); size > 0; size = readSync(descriptor, buffer))
      yield buffer.subarray(0, size);
  } finally {
    closeSync(descriptor);
  }
}

/** The `diff` entry of `changes`. */
export async function describeReplacement(path: string, content: Content): Promise<string> {
  return describeChange(sample(path), Buffer.isBuffer(content) ? content : sample(await content.fetch()));
}

function describeChange(before: Buffer, after: Buffer): string {
  const [from, to] = [before, after].map((bytes) => (looksBinary(bytes) ? "binary" : "text"));
  if (from !== to) return `Replace ${from} file with ${to} file`;
  if (from === "binary") return "Replace binary file";
  if (Math.max(before.length, after.length) > MAX_DIFF_BYTES)
    return "Replace text file (over 1 MiB, so no diff)";
  return textDiff(toText(before), toText(after));
}

/** All of a file that is small enough to diff, and of any other just enough to tell. */
function sample(path: string): Buffer {
  const bytes = Buffer.alloc(Math.min(statSync(onDisk(path)).size, MAX_DIFF_BYTES + 1));
  const descriptor = openSync(onDisk(path), "r");
  try {
    return bytes.subarray(0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}
