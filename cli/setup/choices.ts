import { existsSync } from "node:fs";
import { isIP } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import * as v from "valibot";
import {
  DEFAULT_BROKER_PORT,
  formatBroker,
  isLoopback,
  parseBroker,
  readSetupFile,
} from "../../libs/bus/index.ts";
import { validate } from "../../libs/protocol/index.ts";
import { type OptionValues, UsageError } from "../parser.ts";
import type { INIT_OPTIONS } from "./options.ts";

export type InitOptions = OptionValues<typeof INIT_OPTIONS>;

const choicesSchema = v.object({
  hosts: v.array(v.string()),
  cluster: v.array(v.string()),
  port: v.number(),
  listen: v.optional(v.string()),
  postgres: v.optional(v.string()),
  user: v.optional(v.string()),
  /** The accounts' JWTs as first signed. */
  accounts: v.optional(v.record(v.string(), v.string())),
});
/** What `init` was told, in this run or an earlier one: the file `setup.json`. */
export type Choices = v.InferOutput<typeof choicesSchema>;

export interface Broker {
  /** `broker`, or in a cluster `broker-1` onward. */
  readonly name: string;
  /** What clients are given. */
  readonly addresses: readonly string[];
  /** What its certificate is for. */
  readonly hosts: readonly string[];
  readonly listen: string;
  readonly route: { readonly address: string; readonly listen: string };
}

const ROUTE_PORT_OFFSET = 2000;
const HOST_NAME = /^(?=.{1,253}$)\w[\w-]*(\.\w[\w-]*)*$/;

export function storedChoices(path: string): Choices | undefined {
  if (!existsSync(path)) return undefined;
  return readSetupFile(path, "Restore it, or run this as its owner.", (text) =>
    validate(choicesSchema, JSON.parse(text)),
  );
}

export function choose(options: InitOptions, earlier: Choices | undefined): Choices {
  const split = (given: string[]): string[] => given.flatMap((each) => each.split(","));
  const [hosts, cluster] = [split(options.host), split(options.cluster)];
  const { listen = earlier?.listen, postgres = earlier?.postgres, user = earlier?.user } = options;
  if (hosts.length > 0 && cluster.length > 0)
    throw new UsageError("--host names one broker, and --cluster several. Give one of them.");
  if (![0, 3, 5].includes(cluster.length))
    throw new UsageError(`--cluster takes three or five brokers, not ${cluster.length}.`);
  if (listen !== undefined && !isIP(listen))
    throw new UsageError(`--listen takes an IP address, not "${listen}".`);
  if (postgres !== undefined && !/^postgres(ql)?:\/\/\S*$/.test(postgres))
    throw new UsageError("--postgres takes a URL such as postgres://brine:PASSWORD@db.example.com/brine.");
  return {
    hosts: hosts.length > 0 ? hosts : (earlier?.hosts ?? (cluster.length > 0 ? [] : [ownAddress()])),
    cluster: hosts.length + cluster.length > 0 ? cluster : (earlier?.cluster ?? []),
    port: options.port ?? earlier?.port ?? DEFAULT_BROKER_PORT,
    ...{ listen, postgres, user, accounts: earlier?.accounts },
  };
}

/** An address rather than the host's name, which minions often can't resolve. */
function ownAddress(): string {
  const outward = Object.values(networkInterfaces())
    .flatMap((addresses) => addresses ?? [])
    .filter(({ internal, address }) => !internal && !/^(fe80:|169\.254\.)/.test(address));
  return (outward.find(({ family }) => family === "IPv4") ?? outward[0])?.address ?? "127.0.0.1";
}

export function planBrokers(choices: Choices): Broker[] {
  const isCluster = choices.cluster.length > 0;
  const highestPort = 65_535 - (isCluster ? ROUTE_PORT_OFFSET : 0);
  const read = (address: string): { host: string; port: number } => {
    let parsed: { host: string; port: number };
    try {
      parsed = parseBroker(address, choices.port);
    } catch (error) {
      throw new UsageError((error as Error).message);
    }
    const { host, port } = parsed;
    if (isIP(host) ? /%|^(0\.0\.0\.0|::)$/.test(host) : !HOST_NAME.test(host))
      throw new UsageError(`"${host}" is not a name or address that a minion can connect to.`);
    if (!Number.isInteger(port) || port < 1 || port > highestPort)
      throw new UsageError(`A broker's port is a whole number from 1 to ${highestPort}, not ${port}.`);
    return parsed;
  };
  const plan = (name: string, given: readonly string[], aliases: readonly string[]): Broker => {
    const addresses = given.map(read);
    const { host, port } = read(given[0] ?? "");
    if (addresses.some((each) => each.port !== port))
      throw new UsageError("One broker has one port. Give it with --port.");
    const staysLocal = addresses.every((each) => isLoopback(each.host));
    // The broker takes 0.0.0.0 to mean IPv6 as well.
    const bound = choices.listen ?? (staysLocal ? (isIP(host) ? host : "127.0.0.1") : "0.0.0.0");
    const routePort = port + ROUTE_PORT_OFFSET;
    return {
      name,
      addresses: addresses.map(formatBroker),
      hosts: Array.from(new Set([...addresses.map((each) => each.host), ...aliases])),
      listen: formatBroker({ host: bound, port }),
      route: {
        address: formatBroker({ host, port: routePort }),
        listen: formatBroker({ host: bound, port: routePort }),
      },
    };
  };
  const local = ["localhost", "127.0.0.1", "::1"];
  if (!isCluster)
    return [
      plan(
        "broker",
        choices.hosts,
        [...local, hostname()].filter((name) => isIP(name) || HOST_NAME.test(name)),
      ),
    ];
  // A fleet that grew from one broker has minions that know it by any of its names.
  const aliases = [...local, ...choices.hosts.map((address) => read(address).host)];
  const brokers = choices.cluster.map((address, at) => plan(`broker-${at + 1}`, [address], aliases));
  if (new Set(brokers.map(({ route }) => route.address)).size < brokers.length)
    throw new UsageError("--cluster names one broker twice. Give each its own host or port.");
  return brokers;
}
