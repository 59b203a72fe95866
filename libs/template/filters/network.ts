import { ADDRESS_KINDS, IpAddress, int } from "../../python/index.ts";
import { refuse } from "../errors.ts";
import { checkItemCount, spend } from "../limits.ts";
import { type Builtin, type Builtins, entryOf, plain, takes } from "../values/builtin.ts";
import { asText, iterate } from "../values/coerce.ts";
import { defined, Generator, type Item, Tuple, truth } from "../values/item.ts";

const STEPS_TO_CLASSIFY = 40;
const ALIASES: Record<string, string> = {
  linklocal: "link_local",
  ll: "link_local",
  lo: "loopback",
  sl: "site_local",
};

function parse(item: Item): IpAddress | undefined {
  if (typeof item === "number" && Number.isInteger(item) && item >= 0) {
    return new IpAddress(item < 2 ** 32 ? 4 : 6, BigInt(item));
  }
  if (typeof defined(item) !== "string") return undefined;
  spend(4);
  return IpAddress.parse(asText(item));
}

function hasProperty(address: IpAddress, option: string): boolean {
  if (option === "global" || option === "public") return !hasProperty(address, "private");
  const name = entryOf(ALIASES, option) ?? option.replace("-", "_");
  const kind =
    ADDRESS_KINDS.find((known) => known === name) ??
    refuse(`knows only the options global, public, ${ADDRESS_KINDS.join(", ")}`);
  spend(STEPS_TO_CLASSIFY);
  return address.is(kind);
}

function select(item: Item, options: Item, version: Item): IpAddress | undefined {
  const address = parse(item);
  if (!address || (truth(version) && version !== address.version)) return undefined;
  const wanted = truth(options) ? asText(options).split(",") : [];
  return wanted.every((option) => hasProperty(address, option.trim())) ? address : undefined;
}

function isList(item: Item): boolean {
  return Array.isArray(item) || item instanceof Tuple || item instanceof Generator;
}

/** Converts one address, or those of a list, IPv4 first. What is no address is dropped. */
function convertEach(item: Item, options: Item, version: Item, convert: (address: IpAddress) => Item): Item {
  const addresses = (
    isList(item) ? iterate(item) : [item].filter((each) => typeof each === "string")
  ).flatMap((each) => select(each, options, version) ?? []);
  const results = addresses.sort((a, b) => a.version - b.version).map(convert);
  return isList(item) ? results : (results[0] ?? null);
}

function tester(version: Item): Builtin {
  return takes("options?", (item, options = null) => select(item, options, version) !== undefined);
}

function picker(version: Item): Builtin {
  return takes("options?", (item, options = null) => convertEach(item, options, version, String));
}

function describer(describe: (address: IpAddress) => Item): Builtin {
  return takes("options? version?", (item, options = null, version = null) => {
    const result = convertEach(item, options, version, describe);
    return isList(item) && !truth(result) ? null : result;
  });
}

function hostsOf(network: IpAddress): string[] {
  const { size } = network;
  checkItemCount(Number(size));
  spend(Number(size) * 4);
  const skipped = size > 2n ? 1 : 0;
  const first = network.network.number + BigInt(skipped);
  const length = Number(size) - skipped * (network.version === 4 ? 2 : 1);
  return Array.from({ length }, (_, at) => String(new IpAddress(network.version, first + BigInt(at))));
}

function filterByNetworks(source: Item, written: Item): Item {
  if (written === null) return source;
  const required = (item: Item) =>
    parse(item) ?? refuse("was given something that is no IP address or network");
  const networks = iterate(written).map(required);
  const keep = (items: Item) =>
    iterate(items).filter((item) => networks.some((network) => network.contains(required(item))));
  return source instanceof Map
    ? new Map([...source].map(([name, items]) => [name, keep(items)]))
    : keep(source);
}

function bracket(item: Item): Item {
  const address = parse(item);
  return address?.version === 6 ? `[${address}]` : item;
}

function macBytes(item: Item): Uint8Array {
  const text = asText(item);
  const digits = text.length === 17 ? text.replaceAll(text.charAt(2), "") : text;
  return /^[\da-f]{12}$/i.test(digits)
    ? Buffer.from(digits, "hex")
    : refuse("was given an invalid MAC address");
}

export const NETWORK_FILTERS: Builtins = {
  filter_by_networks: takes("networks", filterByNetworks),
  ip_host: describer((address) => String(address.withPrefix())),
  ipaddr: picker(null),
  ipv4: picker(4),
  ipv6: picker(6),
  ipwrap: plain((item) => (isList(item) ? iterate(item).map(bracket) : bracket(item))),
  is_ip: tester(null),
  is_ipv4: tester(4),
  is_ipv6: tester(6),
  mac_str_to_bytes: plain(macBytes),
  network_hosts: describer(hostsOf),
  network_size: describer((address) => int(address.size)),
};
