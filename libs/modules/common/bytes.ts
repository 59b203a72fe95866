import { INVALID, parameter, text } from "../../execution/index.ts";
import { hashAlgorithm } from "../../python/index.ts";

/** Bytes, or text as UTF-8. */
export const bytes = parameter("text or bytes", (value) => {
  const given = value instanceof Uint8Array ? value : text.convert(value);
  return given === INVALID ? INVALID : Buffer.from(given);
});

/** Takes the names of Python's hashlib, and gives Node's. */
export const hashName = parameter(
  "the name of a hash, such as sha256",
  (value) => (typeof value === "string" && hashAlgorithm(value)) || INVALID,
);
