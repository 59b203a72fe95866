import { sha256 } from "../../../libs/bus/index.ts";
import { encode } from "../../../libs/protocol/index.ts";

/**
 * A power loss may cut a file short or leave zeros in it, and what is left may still decode. So a message goes to
 * disk with its digest as its first field, which keeps the file a message that any version can read and send.
 * The first byte of a msgpack mapping counts its fields, of which there may be 14 here.
 */

const fieldFor = (rest: Uint8Array): Uint8Array => encode({ sha256: sha256(rest) }).subarray(1);
const FIELD_BYTES = 73;
const FIELD_NAME = Buffer.from("\xa6sha256", "latin1");

export function withDigest(message: Uint8Array): Uint8Array {
  const rest = message.subarray(1);
  return Buffer.concat([Uint8Array.of((message[0] ?? 0) + 1), fieldFor(rest), rest]);
}

export function hasDigest(file: Buffer): boolean {
  return FIELD_NAME.equals(file.subarray(1, 1 + FIELD_NAME.length));
}

/** The message, or `undefined` if the file is not as it was written. */
export function withoutDigest(file: Buffer): Uint8Array | undefined {
  const [count = 0] = file;
  const rest = file.subarray(1 + FIELD_BYTES);
  if (count >> 4 !== 8 || !file.subarray(1, 1 + FIELD_BYTES).equals(fieldFor(rest))) return undefined;
  return Buffer.concat([Uint8Array.of(count - 1), rest]);
}
