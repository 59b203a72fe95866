import type { Stats } from "node:fs";
import { basename } from "node:path";
import { ExecutionError } from "../../execution/index.ts";
import { hashFileSync } from "../../fingerprint/index.ts";
import { linkTarget } from "../files/index.ts";
import { onDisk } from "../system/index.ts";

export interface Digest {
  readonly type: string;
  /** Lower-case hexadecimal. */
  readonly hex: string;
}

const TYPE_BY_LENGTH = new Map([
  [32, "md5"],
  [40, "sha1"],
  [56, "sha224"],
  [64, "sha256"],
  [96, "sha384"],
  [128, "sha512"],
]);
const TYPES = [...TYPE_BY_LENGTH.values()];

/** Synchronous, because a state run has its process to itself and most files take one read. */
export function digestOfFile(path: string, type = "sha256"): Digest {
  return { type, hex: hashFileSync(onDisk(path), type) };
}

export function hasDigest(path: string, digest: Digest): boolean {
  return digestOfFile(path, digest.type).hex === digest.hex;
}

/** Reads `HEX` or `TYPE=HEX`. */
export function parseDigest(sourceHash: string): Digest {
  const [, named, hex = ""] = /^\s*(?:(\w+)\s*=\s*)?([0-9a-f]+)\s*$/i.exec(sourceHash) ?? [];
  const type = TYPE_BY_LENGTH.get(hex.length);
  if (!type) {
    throw new ExecutionError(
      "Source hash format is invalid. Give a hash, <hash_type>=<hash>, or the path or URL of a file of " +
        `hashes. The hash types are ${TYPES.join(", ")}.`,
    );
  }
  if (named !== undefined && named.toLowerCase() !== type) {
    const problem = TYPES.includes(named.toLowerCase())
      ? `Invalid length (${hex.length}) for hash type '${named}'`
      : `Invalid hash type '${named}'`;
    throw new ExecutionError(`${problem}. A hash of this length is '${type}'.`);
  }
  return { type, hex: hex.toLowerCase() };
}

/**
 * Picks from a listing such as SHA256SUMS the hash of the first of `names` that it mentions, in the GNU, BSD
 * or name-first layout. Without such a line, the first hash in it stands.
 */
export function findDigest(listing: string, names: readonly string[]): Digest | undefined {
  const entries = listing.split("\n").flatMap((line) => {
    const hex = line.match(/(?<![a-z0-9])[0-9a-f]{32,128}(?![a-z0-9])/i)?.[0] ?? "";
    const type = TYPE_BY_LENGTH.get(hex.length);
    const label = line
      .replace(hex, "")
      .trim()
      .replace(/^\*|^\w+ ?\((.*)\) ?=$/, "$1");
    return type ? [{ label, digest: { type, hex: hex.toLowerCase() } }] : [];
  });
  for (const name of names) {
    const entry =
      entries.find(({ label }) => label === name) ??
      entries.find(({ label }) => basename(label) === basename(name));
    if (entry) return entry.digest;
  }
  return entries[0]?.digest;
}

/** Equal for two entries that hold the same. */
export function substance(path: string, stats: Stats): string {
  if (stats.isSymbolicLink()) return `link ${linkTarget(path)}`;
  return stats.isFile() ? digestOfFile(path).hex : `directory: ${stats.isDirectory()}`;
}
