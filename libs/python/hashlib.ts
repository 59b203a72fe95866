import { createHash, getHashes } from "node:crypto";

const SIZED_NAMES = new Map([
  ["blake2b", "blake2b512"],
  ["blake2s", "blake2s256"],
]);

/** Node's name for the hash that Python's hashlib calls `name`, if it has that hash. */
export function hashAlgorithm(name: string): string | undefined {
  const algorithm = SIZED_NAMES.get(name) ?? name.toLowerCase().replace("_", "-");
  return getHashes().includes(algorithm) ? algorithm : undefined;
}

export function hexDigest(algorithm: string, data: string | Uint8Array): string {
  return createHash(algorithm).update(data).digest("hex");
}
