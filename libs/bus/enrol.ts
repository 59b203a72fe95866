import { randomUUID } from "node:crypto";
import {
  decode,
  type EnrolmentReply,
  encode,
  enrolmentReplySchema,
  inboxOf,
  subjects,
  validate,
} from "../protocol/index.ts";
import { connectTo } from "./connect.ts";
import { type JoinFile, parseCredential } from "./credentials.ts";
import type { NKey } from "./nkey.ts";
import { ExchangeKey, enrolmentClaim, replyBinding, type Seal } from "./seal.ts";
import type { BusConnection, Transport } from "./transport.ts";

export function connectToEnrol(
  broker: string,
  join: JoinFile,
  transport: Transport = connectTo,
): Promise<BusConnection> {
  const credential = parseCredential(join.enrolment);
  return transport(broker, {
    ca: join.ca,
    credential,
    name: "brine-enrol",
    inboxPrefix: inboxOf("enrol", "all"),
  });
}

const exchangeKeys = new WeakMap<NKey, ExchangeKey>();

/** Deriving it costs as much as a signature, and a minion that waits for its acceptance asks again and again. */
export function exchangeKeyOf(key: NKey): ExchangeKey {
  const exchangeKey = exchangeKeys.get(key) ?? new ExchangeKey(key);
  exchangeKeys.set(key, exchangeKey);
  return exchangeKey;
}

/** The secret that a minion shares with the master that its join file names. */
export function sealWithMaster(key: NKey, join: JoinFile): Seal {
  return exchangeKeyOf(key).sealWith(Buffer.from(join.masterKey, "base64"));
}

/** Asks the master about a key, which records it if it is new. An accepted key gets a credential. */
export async function enrol(
  connection: BusConnection,
  minion: string,
  key: NKey,
  seal: Seal,
): Promise<EnrolmentReply> {
  const claim = {
    minion,
    publicKey: key.publicKey,
    exchangeKey: exchangeKeyOf(key).publicKey,
    nonce: randomUUID(),
  };
  const request = encode({ ...claim, signature: key.sign(enrolmentClaim(claim)) });
  const { data } = await connection.request(subjects.enrol, request, { timeout: 5000 });
  const reply = seal.open(data, replyBinding(claim.nonce));
  if (!reply) throw new Error("the answer is not from the master that the join file names");
  return validate(enrolmentReplySchema, decode(reply));
}
