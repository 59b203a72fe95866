import { isUtf8 } from "node:buffer";
import { createHmac, timingSafeEqual } from "node:crypto";
import {
  definePureFunction,
  INVALID,
  InvalidArgumentsError,
  oneOf,
  type PureModule,
  text,
  withDefault,
} from "../../execution/index.ts";
import type { Value } from "../../python/index.ts";
import { hexDigest } from "../../python/index.ts";
import { bytes, hashName } from "../common/bytes.ts";

function defineConversion(doc: string, convert: (data: Buffer) => Value) {
  return definePureFunction({ doc, params: { instr: bytes }, run: ({ instr }) => convert(instr) });
}

function defineDigest(algorithm: string) {
  return defineConversion(`Gives the ${algorithm} hash of a text, in hex.`, (data) =>
    hexDigest(algorithm, data),
  );
}

const decode = defineConversion("Decodes base64 to text, or to bytes when that isn't UTF-8.", (data) => {
  const letters = data.toString("latin1").replace(/[^A-Za-z0-9+/=]/g, "");
  if (letters.length % 4 !== 0 && !letters.endsWith("==")) {
    throw new InvalidArgumentsError("'instr' is not base64: its padding is wrong");
  }
  const decoded = Buffer.from(letters, "base64");
  return isUtf8(decoded) ? decoded.toString() : new Uint8Array(decoded);
});

const SIGNED = { string: bytes, shared_secret: bytes };

export const pure: PureModule = {
  digest: definePureFunction({
    doc: "Gives the md5, sha256 or sha512 hash of a text, in hex.",
    params: { instr: bytes, checksum: withDefault(oneOf("md5", "sha256", "sha512"), "md5") },
    run: ({ instr, checksum }) => hexDigest(checksum, instr),
  }),
  md5_digest: defineDigest("md5"),
  sha256_digest: defineDigest("sha256"),
  sha512_digest: defineDigest("sha512"),
  base64_b64encode: defineConversion("Encodes as base64, on one line.", (data) => data.toString("base64")),
  base64_encodestring: defineConversion("Encodes as base64, in lines of 76 characters.", (data) =>
    data.toString("base64").replace(/.{1,76}/g, "$&\n"),
  ),
  base64_b64decode: decode,
  base64_decodestring: decode,
  hmac_compute: definePureFunction({
    doc: "Gives the HMAC-SHA256 of a text, in hex.",
    params: SIGNED,
    run: (named) => hmac("sha256", named).toString("hex"),
  }),
  hmac_signature: definePureFunction({
    doc: "Tells whether a base64 HMAC-SHA256 fits the text.",
    params: { ...SIGNED, challenge_hmac: text },
    run: (named) => isSame(hmac("sha256", named), Buffer.from(named.challenge_hmac, "base64")),
  }),
  github_signature: definePureFunction({
    doc: "Tells whether a webhook signature such as sha256=HEX fits the text.",
    params: { ...SIGNED, challenge_hmac: text },
    run(named) {
      const [name = "", signature] = named.challenge_hmac.split("=");
      const algorithm = hashName.convert(name);
      if (algorithm === INVALID || signature === undefined) {
        throw new InvalidArgumentsError("'challenge_hmac' must look like sha256=HEX");
      }
      return isSame(Buffer.from(hmac(algorithm, named).toString("hex")), Buffer.from(signature));
    },
  }),
};

function hmac(algorithm: string, named: { string: Buffer; shared_secret: Buffer }): Buffer {
  return createHmac(algorithm, named.shared_secret).update(named.string).digest();
}

function isSame(left: Buffer, right: Buffer): boolean {
  return left.length === right.length && timingSafeEqual(left, right);
}
