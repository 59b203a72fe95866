import { readFileSync } from "node:fs";
import { connect, credsAuthenticator } from "nats";

/** The stock NATS client on a sandbox's broker, with one of its credentials. */
export async function plainClient(sandbox, credentialPath, options = {}) {
  const [server] = JSON.parse(sandbox.read("bus.json")).brokers;
  const authenticator = credsAuthenticator(readFileSync(sandbox.path(credentialPath)));
  return connect({ servers: server, authenticator, reconnect: false, resolve: false, ...options });
}

/** Collects what arrives on a subject from now on. */
export async function overhear(connection, subject) {
  const messages = [];
  connection.subscribe(subject, { callback: (error, message) => void (error || messages.push(message)) });
  await connection.flush();
  return messages;
}
