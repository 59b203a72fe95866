import { join } from "node:path";
import type { Authority } from "./authority.ts";

export interface BrokerSettings {
  readonly name: string;
  /** `host:port` */
  readonly listen: string;
  readonly storeDir: string;
  /** The master's `event_log_max_bytes`. */
  readonly logMaxBytes: number;
  readonly tls?: { readonly certFile: string; readonly keyFile: string; readonly caFile: string };
  /** `routes` are `host:port` of every broker's cluster port. */
  readonly cluster?: { readonly listen: string; readonly routes: readonly string[] };
  /** From an earlier `accountJwts`. A broker prefers newer ones to its own, and so would forget its revocations. */
  readonly accounts?: Readonly<Record<string, string>>;
}

/** Each account's JWT by its public key, with no revocations. */
export async function accountJwts(authority: Authority): Promise<Record<string, string>> {
  return {
    [authority.system.publicKey]: await authority.systemJwt(),
    [authority.core.publicKey]: await authority.coreJwt(),
    [authority.edge.publicKey]: await authority.edgeJwt(),
  };
}

/** A frozen host is dropped within `PING_SECONDS * (PINGS_MISSED + 2)`, which the contract puts under 30 s. */
const PING_SECONDS = 7;
const PINGS_MISSED = 2;

const SMALLEST_QUOTA_BYTES = 16 * 1024 ** 3;

/**
 * The master keeps the log within its limit, and the quota bounds it while there is no master. Left to itself, a
 * broker takes a share of the disk that is free at each start, and may then refuse a log that it opened before.
 */
function quotaFor(logMaxBytes: number): number {
  return Math.max(2 * logMaxBytes, SMALLEST_QUOTA_BYTES);
}

/** A broker keeps the newest JWT of each account, even one that a retired key signed, so each operator has a folder. */
function accountsFolder({ seeds, operator }: Authority): string {
  return seeds.signers ? `accounts-${operator.publicKey.slice(-12)}` : "accounts";
}

/** A nats-server configuration. It holds no secret: the accounts' JWTs are public. */
export async function brokerConfig(authority: Authority, settings: BrokerSettings): Promise<string> {
  const { tls, cluster, storeDir } = settings;
  const certificate = tls && { cert_file: tls.certFile, key_file: tls.keyFile, timeout: 30 };
  const config = {
    server_name: settings.name,
    listen: settings.listen,
    ping_interval: `${PING_SECONDS}s`,
    ping_max: PINGS_MISSED,
    max_connections: 1_000_000,
    // A minion's JWT names its subjects, so a long id makes a long CONNECT line.
    max_control_line: 65_536,
    // A whole fleet may reconnect at once.
    authorization: { timeout: 30 },
    tls: certificate,
    jetstream: { store_dir: storeDir, max_file_store: quotaFor(settings.logMaxBytes) },
    cluster: cluster && {
      name: "brine",
      listen: cluster.listen,
      routes: cluster.routes.map((route) => `nats-route://${route}`),
      tls: tls && { ...certificate, ca_file: tls.caFile },
      no_advertise: true,
    },
    operator: await authority.operatorJwt(),
    system_account: authority.system.publicKey,
    // A broker that was away learns of revocations from its peers at this interval, even with no master.
    resolver: { type: "full", dir: join(storeDir, accountsFolder(authority)), interval: "2s" },
    resolver_preload: settings.accounts ?? (await accountJwts(authority)),
  };
  // The broker's format takes JSON's values, but older ones refuse its outer braces.
  return Object.entries(config)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}: ${JSON.stringify(value, null, 2)}\n`)
    .join("");
}
