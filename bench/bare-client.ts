import { connect, type NatsConnection } from "nats";
import type { Authority } from "../libs/authority/index.ts";

/** A plain client with a key and a JWT of its own. It signs as a minion does, and reconnects sooner than one. */
export async function connectBare(servers: string, authority: Authority): Promise<NatsConnection> {
  const { jwt, key } = await authority.masterCredential();
  return connect({
    servers,
    authenticator: (nonce = "") => ({ jwt, sig: key.sign(Buffer.from(nonce)).toString("base64url") }),
    waitOnFirstConnect: true,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 100,
    reconnectJitter: 100,
    noAsyncTraces: true,
  });
}
