import { isUtf8 } from "node:buffer";
import { createHash, createHmac } from "node:crypto";
import { hexDigest } from "../../python/index.ts";
import { refuse } from "../errors.ts";
import { type Builtin, type Builtins, plain, takes } from "../values/builtin.ts";
import { asBytes } from "../values/coerce.ts";
import type { Item } from "../values/item.ts";

/** Salt's namespace for `uuid`, without which the same name would give another id. */
const UUID_NAMESPACE = "91633ebf1c865e33935a28061f4b480e";

function digest(algorithm: string): Builtin {
  return plain((item) => hexDigest(algorithm, asBytes(item)));
}

function signature(message: Item, secret: Item, encoding: "hex" | "base64"): string {
  return createHmac("sha256", asBytes(secret)).update(asBytes(message)).digest(encoding);
}

function decodeBase64(item: Item): Item {
  const text = asBytes(item)
    .toString()
    .replace(/[^A-Za-z\d+/=]/g, "");
  const length = text.includes("=") ? text.indexOf("=") : text.length;
  if (length % 4 === 1 || text.length < Math.ceil(length / 4) * 4)
    refuse("was given text with incorrect padding");
  const bytes = Buffer.from(text, "base64");
  return isUtf8(bytes) ? bytes.toString() : bytes;
}

function nameBasedUuid(name: Item): string {
  const bytes = createHash("sha1").update(UUID_NAMESPACE, "hex").update(asBytes(name)).digest();
  bytes.writeUInt8((bytes.readUInt8(6) & 0x0f) | 0x50, 6);
  bytes.writeUInt8((bytes.readUInt8(8) & 0x3f) | 0x80, 8);
  return bytes.toString("hex", 0, 16).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export const DIGEST_FILTERS: Builtins = {
  base64_decode: plain(decodeBase64),
  base64_encode: plain((item) => asBytes(item).toString("base64")),
  hmac: takes(
    "shared_secret challenge_hmac",
    (message, secret, challenge) => signature(message, secret, "base64") === asBytes(challenge).toString(),
  ),
  hmac_compute: takes("shared_secret", (message, secret) => signature(message, secret, "hex")),
  md5: digest("md5"),
  sha1: digest("sha1"),
  sha256: digest("sha256"),
  sha512: digest("sha512"),
  uuid: plain(nameBasedUuid),
};
