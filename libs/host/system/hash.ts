import { createHash, getHashes } from "node:crypto";
import { createReadStream } from "node:fs";
import { ExecutionError } from "../../execution/index.ts";

const OPENSSL_NAMES: Record<string, string> = { blake2b: "blake2b512", blake2s: "blake2s256" };

/** The hex digest of a file of any size. `algorithm` is Python's name for it. */
export async function hashFile(path: string, algorithm = "sha256", signal?: AbortSignal): Promise<string> {
  const name = OPENSSL_NAMES[algorithm] ?? algorithm.toLowerCase().replace("_", "-");
  if (!getHashes().includes(name)) {
    throw new ExecutionError(
      `Invalid hash type: ${algorithm}. Use md5, sha1, sha224, sha256, sha384 or sha512.`,
    );
  }
  const hash = createHash(name);
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 18, signal })) hash.update(chunk);
  return hash.digest("hex");
}
