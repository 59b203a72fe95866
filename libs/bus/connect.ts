import { isIP } from "node:net";
import { systemClock } from "../platform/index.ts";
import { SetupError } from "./credentials.ts";
import { certifiedUntil, type DialOptions, openConnection } from "./nats-internals.ts";
import type { BusConnection, ConnectOptions } from "./transport.ts";

export const DEFAULT_BROKER_PORT = 4222;

export class NameLookupError extends Error {
  override name = "NameLookupError";
}

/** Reads `host`, `host:port`, `[v6]:port` or a bare IPv6 address, with or without a scheme. */
export function parseBroker(
  address: string,
  defaultPort = DEFAULT_BROKER_PORT,
): { host: string; port: number } {
  const bare = address.replace(/^(nats|tls):\/\//, "");
  // Node's IPv6 pattern takes milliseconds to compile, so a plain HOST:PORT goes round it.
  if (/:.*:/.test(bare) && isIP(bare)) return { host: bare, port: defaultPort };
  const [, bracketed, plain, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d{1,5}))?$/i.exec(bare) ?? [];
  const host = bracketed ?? plain;
  if (host === undefined || Number(port) > 65_535) {
    throw new SetupError(`"${address}" is not a broker's address. Write HOST, HOST:PORT or [IPV6]:PORT.`);
  }
  return { host, port: port === undefined ? defaultPort : Number(port) };
}

export function formatBroker({ host, port }: { host: string; port: number }): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

export function isLoopback(host: string): boolean {
  return host === "localhost" || host === "::1" || (isIP(host) === 4 && host.startsWith("127."));
}

let lookupsInFlight = 0;

/** The system's resolver can't be interrupted, and Node waits for it even in `process.exit`. */
export function isLookingUpName(): boolean {
  return lookupsInFlight > 0;
}

async function addressesOf(host: string): Promise<string[]> {
  if (isIP(host)) return [host];
  lookupsInFlight++;
  try {
    const { lookup } = await import("node:dns/promises");
    return (await lookup(host, { all: true })).map(({ address }) => address);
  } catch (cause) {
    throw new NameLookupError(
      `The name ${host} can't be resolved (${(cause as NodeJS.ErrnoException).code}).`,
      { cause },
    );
  } finally {
    lookupsInFlight--;
  }
}

/** The real `Transport`. */
export async function connectTo(broker: string, options: ConnectOptions): Promise<BusConnection> {
  const { host, port } = parseBroker(broker);
  const { ca, credential } = options;
  const addresses = await addressesOf(host);
  if (ca === undefined && !addresses.every(isLoopback)) {
    throw new SetupError(
      `The broker ${broker} is not on loopback, so TLS is required, but no CA is set up. ` +
        "Run `brine-master init --host NAME`, and hand out the files that it writes.",
    );
  }
  const settings: DialOptions = {
    localAddress: options.localAddress,
    name: options.name,
    inboxPrefix: options.inboxPrefix,
    authenticator: (nonce = "") => ({
      jwt: credential.jwt,
      sig: credential.key.sign(Buffer.from(nonce)).toString("base64url"),
    }),
    // The certificate is checked against the configured name, not the address that it resolved to.
    tls: ca === undefined ? undefined : { ca, ...(isIP(host) ? { host } : { servername: host }) },
    timeout: options.timeoutMs ?? 30_000,
    // Counted from the last that was heard, so a silent broker is left after 27 s.
    pingInterval: 9000,
    maxPingOut: 2,
    reconnect: false,
    resolve: false,
    ignoreClusterUpdates: true,
    noAsyncTraces: true,
  };
  let failure: unknown;
  for (const address of addresses) {
    try {
      const connection = await openConnection({
        ...settings,
        servers: formatBroker({ host: address, port }),
      });
      return Object.assign(connection, {
        clock: systemClock,
        certifiedUntil: () => certifiedUntil(connection),
      });
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

function natsCode(error: unknown): unknown {
  return error instanceof Error && "code" in error ? error.code : undefined;
}

export const isRefusedCredential = (error: unknown): boolean => natsCode(error) === "AUTHORIZATION_VIOLATION";
export const isForbidden = (error: unknown): boolean => natsCode(error) === "PERMISSIONS_VIOLATION";
export const isNoResponder = (error: unknown): boolean => natsCode(error) === "503";

const FOREIGN_CERTIFICATE =
  "the broker's certificate is not from this fleet's CA; either the address is wrong, or the CA was rotated and this join.json or bus.json is void: get a new one from the master";

export const isForeignCertificate = (error: unknown): boolean =>
  describeFailure(error) === FOREIGN_CERTIFICATE;

/** A failure in words, without the client's bare codes. */
export function describeFailure(error: unknown): string {
  const words: Record<string, string> = {
    CONNECTION_REFUSED: "connection refused",
    CONNECTION_CLOSED: "the connection to the broker was lost",
    AUTHORIZATION_VIOLATION: "the broker refused the credential",
    SERVER_OPT_NA: "the broker doesn't offer TLS",
    UNABLE_TO_VERIFY_LEAF_SIGNATURE: FOREIGN_CERTIFICATE,
    SELF_SIGNED_CERT_IN_CHAIN: FOREIGN_CERTIFICATE,
    DEPTH_ZERO_SELF_SIGNED_CERT: FOREIGN_CERTIFICATE,
    CERT_HAS_EXPIRED:
      "the broker's certificate has expired; check this host's clock, or renew it with brine-master init",
    ERR_TLS_CERT_ALTNAME_INVALID:
      "the broker's certificate is not for this name or address; add it with brine-master init --host",
    TIMEOUT: "no answer in time",
    "503": "nothing is answering",
  };
  return words[String(natsCode(error))] ?? (error instanceof Error ? error.message : String(error));
}
