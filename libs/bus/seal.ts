import {
  createCipheriv,
  createDecipheriv,
  createHash,
  createHmac,
  createPublicKey,
  diffieHellman,
  type KeyObject,
  randomFillSync,
} from "node:crypto";
import { type Enrolment, encode } from "../protocol/index.ts";
import type { Dict } from "../python/index.ts";
import { type NKey, privateKeyFrom, rawPublicKey } from "./nkey.ts";

/**
 * A minion can aim a reply at another's subject, so the broker's permissions don't prove who sent a message.
 * All that the master sends a minion is therefore sealed with a secret that only those two can derive.
 */

const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** The X25519 key that goes with an nkey, so that one secret on disk serves both. */
export class ExchangeKey {
  readonly #private: KeyObject;

  constructor(key: NKey) {
    const secret = createHmac("sha256", key.secret).update("brine exchange key").digest();
    this.#private = privateKeyFrom("X25519", secret);
  }

  get publicKey(): Buffer {
    return rawPublicKey(this.#private);
  }

  sealWith(peer: Uint8Array): Seal {
    const x = Buffer.from(peer).toString("base64url");
    const publicKey = createPublicKey({ key: { kty: "OKP", crv: "X25519", x }, format: "jwk" });
    const shared = diffieHellman({ privateKey: this.#private, publicKey });
    return new Seal(createHmac("sha256", shared).update("brine seal").digest());
  }
}

const noncePool = Buffer.alloc(NONCE_BYTES * 256);
let nonceOffset = noncePool.length;

/** Drawn in bulk, since a job needs one for each minion. */
function freshNonce(): Buffer {
  if (nonceOffset === noncePool.length) {
    randomFillSync(noncePool);
    nonceOffset = 0;
  }
  nonceOffset += NONCE_BYTES;
  return noncePool.subarray(nonceOffset - NONCE_BYTES, nonceOffset);
}

export class Seal {
  readonly #key: Buffer;

  constructor(key: Buffer) {
    this.#key = key;
  }

  /** A key for one purpose, which tells nothing of this one. */
  keyFor(purpose: string): Buffer {
    return createHmac("sha256", this.#key).update(purpose).digest();
  }

  /** `binding` says what the message is for, such as one process or one request; it opens for nothing else. */
  close(message: Uint8Array, binding: string): Buffer {
    return Buffer.concat(this.closePieces([message], binding));
  }

  /** The same for a message in pieces, which spares copies of a large one. Join the result at once. */
  closePieces(pieces: readonly Uint8Array[], binding: string): Buffer[] {
    const nonce = freshNonce();
    const cipher = createCipheriv("aes-256-gcm", this.#key, nonce).setAAD(Buffer.from(binding));
    return [nonce, ...pieces.map((piece) => cipher.update(piece)), cipher.final(), cipher.getAuthTag()];
  }

  open(sealed: Uint8Array, binding: string): Buffer | undefined {
    if (sealed.length < NONCE_BYTES + TAG_BYTES) return undefined;
    const decipher = createDecipheriv("aes-256-gcm", this.#key, sealed.subarray(0, NONCE_BYTES));
    decipher.setAAD(Buffer.from(binding)).setAuthTag(sealed.subarray(-TAG_BYTES));
    try {
      const message = decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES));
      decipher.final();
      return message;
    } catch {
      return undefined;
    }
  }
}

export const commandBinding = (instance: string): string => `command ${instance}`;
export const replyBinding = (nonce: string): string => `reply ${nonce}`;

export function enrolmentClaim({
  minion,
  publicKey,
  exchangeKey,
  nonce,
}: Omit<Enrolment, "signature">): Uint8Array {
  return encode(["brine enrolment", minion, publicKey, exchangeKey, nonce]);
}

export function sha256(bytes: Uint8Array | string): string {
  return createHash("sha256").update(bytes).digest("hex");
}

const grainsDigests = new WeakMap<Dict, string>();

/** Lets the master tell whether the log holds a minion's present grains. Changed grains are a new `Dict`. */
export function grainsDigest(grains: Dict): string {
  const digest = grainsDigests.get(grains) ?? sha256(encode(grains));
  grainsDigests.set(grains, digest);
  return digest;
}

/** What an admin compares between `brine-key` and the host. */
export function fingerprint(publicKey: string | Uint8Array): string {
  return sha256(publicKey).replace(/..(?!$)/g, "$&:");
}
