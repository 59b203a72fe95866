import * as v from "valibot";
import { type ExchangeKey, Seal, sha256 } from "../bus/index.ts";
import { type Call, decode, encode, type Fired, type SecretList, validate } from "../protocol/index.ts";
import type { Value } from "../python/index.ts";
import { argumentsOf, type Cut, cutsSchema, restore, withArguments } from "./cuts.ts";
import { textsIn } from "./rules.ts";

/**
 * What was masked is sealed behind a label: the sealer's public key, and a jid. The label's key comes from the secret
 * that this sealer shares with the master. So a master needs only its own seed, long after the minion is gone, and can
 * give out the key to one job on one minion.
 */
const PUBLIC_KEY_BYTES = 32;
const LABEL_BYTES = PUBLIC_KEY_BYTES + 20;
/** So that the size doesn't tell a password's length. */
const PAD_TO_BYTES = 128;
const BINDING = "masked";

const contentSchema = v.tuple([cutsSchema]);

export const labelOf = (sealed: Uint8Array): Buffer => Buffer.from(sealed.subarray(0, LABEL_BYTES));

const keyBehind = (label: Buffer, shared: Seal): Buffer =>
  shared.keyFor(`${BINDING} ${label.toString("hex")}`);

/** For the master. It is empty for a label that holds no public key. */
export function keyOfLabel(own: ExchangeKey, label: Uint8Array): Uint8Array {
  try {
    return keyBehind(labelOf(label), own.sealWith(label.subarray(0, PUBLIC_KEY_BYTES)));
  } catch {
    return new Uint8Array();
  }
}

/** Throws if the key doesn't open it. */
export function unseal(sealed: Uint8Array, key: Uint8Array): Cut[] {
  const content = new Seal(Buffer.from(key)).open(sealed.subarray(LABEL_BYTES), BINDING);
  if (!content) throw new TypeError("It is damaged, or was sealed for another fleet's master.");
  return validate(contentSchema, decode(content))[0];
}

export function unmask(value: Value, sealed: Uint8Array, key: Uint8Array): Value {
  return restore({ value, cuts: unseal(sealed, key) });
}

export function unmaskCalls(calls: readonly Call[], sealed: Uint8Array, key: Uint8Array): Call[] {
  return withArguments(calls, unmask(argumentsOf(calls), sealed, key));
}

/** The secrets themselves. */
export function secretsSealedIn(sealed: Uint8Array, key: Uint8Array): string[] {
  return textsIn(unseal(sealed, key).map(([, , , original]) => original));
}

export function unmaskEvent(event: Fired, sealed: Uint8Array, key: Uint8Array): Fired {
  const [tag, data = null] = unmask([event.tag, event.data], sealed, key) as Value[];
  return { ...event, tag: String(tag), data, sealed: undefined };
}

/** Seals for the master: a minion does, and so does the master itself. */
export class Sealer {
  readonly #publicKey: Uint8Array;
  readonly #shared: Seal;

  constructor(publicKey: Uint8Array, sharedWithMaster: Seal) {
    this.#publicKey = publicKey;
    this.#shared = sharedWithMaster;
  }

  /** Gives nothing if nothing was masked. */
  seal(jid: string, cuts: readonly Cut[]): Uint8Array | undefined {
    if (cuts.length === 0) return undefined;
    const label = Buffer.concat([this.#publicKey, Buffer.from(jid)]);
    const padding = new Uint8Array(PAD_TO_BYTES - (encode(cuts).length % PAD_TO_BYTES));
    const content = new Seal(this.keyOf(label)).close(encode([cuts, padding]), BINDING);
    return Buffer.concat([label, content]);
  }

  /** The key to something that it sealed. */
  keyOf(sealed: Uint8Array): Buffer {
    return keyBehind(labelOf(sealed), this.#shared);
  }
}

/** Its digest lets the master and a minion tell whether they hold the same. */
export function secretList(keys: readonly string[], values: readonly string[]): SecretList {
  const list = { keys: [...keys], values: [...new Set(values)] };
  return { ...list, digest: sha256(encode(list)).slice(0, 32) };
}
