import { createPrivateKey, createPublicKey, type KeyObject, randomBytes, sign, verify } from "node:crypto";

/** NATS's Ed25519 keys on `node:crypto`, which signs a hundred times faster than the nkeys package. */

const PREFIXES = { operator: 14 << 3, account: 0, user: 20 << 3 } as const;
const SEED_PREFIX = 18 << 3;
const BASE32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
const PKCS8_HEADERS = {
  Ed25519: "302e020100300506032b657004220420",
  X25519: "302e020100300506032b656e04220420",
} as const;

export class NKey {
  readonly seed: string;
  readonly secret: Buffer;
  readonly #prefix: number;
  #private: KeyObject | undefined;
  #public: string | undefined;

  static generate(kind: keyof typeof PREFIXES, secret: Uint8Array = randomBytes(32)): NKey {
    const prefix = PREFIXES[kind];
    return new NKey(toText(Buffer.from([SEED_PREFIX | (prefix >> 5), (prefix & 31) << 3, ...secret])));
  }

  constructor(seed: string) {
    const raw = fromText(seed);
    if (raw?.length !== 34 || (raw.readUInt8(0) & 0xf8) !== SEED_PREFIX)
      throw new TypeError("not an nkey seed");
    this.seed = seed;
    this.secret = raw.subarray(2);
    this.#prefix = ((raw.readUInt8(0) & 7) << 5) | (raw.readUInt8(1) >> 3);
  }

  get #privateKey(): KeyObject {
    this.#private ??= privateKeyFrom("Ed25519", this.secret);
    return this.#private;
  }

  get publicKey(): string {
    this.#public ??= toText(Buffer.from([this.#prefix, ...rawPublicKey(this.#privateKey)]));
    return this.#public;
  }

  sign(data: Uint8Array): Buffer {
    return sign(null, data, this.#privateKey);
  }
}

export function privateKeyFrom(crv: keyof typeof PKCS8_HEADERS, secret: Buffer): KeyObject {
  try {
    // Eight times faster than PKCS #8, on a Node that derives the public half itself.
    return createPrivateKey({
      key: { kty: "OKP", crv, d: secret.toString("base64url"), x: "" },
      format: "jwk",
    });
  } catch {
    const key = Buffer.concat([Buffer.from(PKCS8_HEADERS[crv], "hex"), secret]);
    return createPrivateKey({ key, format: "der", type: "pkcs8" });
  }
}

export function rawPublicKey(privateKey: KeyObject): Buffer {
  return Buffer.from(createPublicKey(privateKey).export({ format: "jwk" }).x ?? "", "base64url");
}

function rawUserKey(publicKey: string): Buffer | undefined {
  const raw = fromText(publicKey);
  return raw?.length === 33 && raw[0] === PREFIXES.user && publicKey.length === 56
    ? raw.subarray(1)
    : undefined;
}

export function isUserKey(publicKey: string): boolean {
  return rawUserKey(publicKey) !== undefined;
}

export function isSignedBy(publicKey: string, data: Uint8Array, signature: Uint8Array): boolean {
  const x = rawUserKey(publicKey)?.toString("base64url");
  if (x === undefined) return false;
  return verify(
    null,
    data,
    createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" }),
    signature,
  );
}

function crc16(bytes: Uint8Array): number {
  let crc = 0;
  for (const byte of bytes) {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = (crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1) & 0xffff;
  }
  return crc;
}

function regroup(digits: Iterable<number>, fromBits: number, toBits: number, pad: boolean): number[] {
  const result: number[] = [];
  let [held, bits] = [0, 0];
  for (const digit of digits) {
    held = ((held << fromBits) | digit) & 0xffff;
    for (bits += fromBits; bits >= toBits; bits -= toBits)
      result.push((held >> (bits - toBits)) & ((1 << toBits) - 1));
  }
  if (pad && bits > 0) result.push((held << (toBits - bits)) & ((1 << toBits) - 1));
  return result;
}

function toText(raw: Buffer): string {
  const crc = crc16(raw);
  return regroup([...raw, crc & 0xff, crc >> 8], 8, 5, true)
    .map((digit) => BASE32[digit])
    .join("");
}

function fromText(text: string): Buffer | undefined {
  if (!/^[A-Z2-7]{56,58}$/.test(text)) return undefined;
  const digits = Array.from(text, (character) => BASE32.indexOf(character));
  const bytes = Buffer.from(regroup(digits, 5, 8, false));
  const raw = bytes.subarray(0, -2);
  return crc16(raw) === bytes.readUInt16LE(raw.length) ? raw : undefined;
}
