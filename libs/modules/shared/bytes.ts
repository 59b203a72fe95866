import { createHash, getHashes } from "node:crypto";
import { INVALID, parameter, text } from "../../execution/index.ts";

/** Bytes, or text as UTF-8. */
export const bytes = parameter("text or bytes", (value) => {
  const given = value instanceof Uint8Array ? value : text.convert(value);
  return given === INVALID ? INVALID : Buffer.from(given);
});

/** Takes the names of Python's hashlib, and gives Node's. */
export const hashName = parameter("the name of a hash, such as sha256", (value) => {
  if (typeof value !== "string") return INVALID;
  const name = { blake2b: "blake2b512", blake2s: "blake2s256" }[value] ?? value.replace("_", "-");
  return getHashes().includes(name) ? name : INVALID;
});

export function hexDigest(algorithm: string, data: Buffer): string {
  return createHash(algorithm).update(data).digest("hex");
}
