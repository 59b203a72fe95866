import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { int } from "../../python/index.ts";
import { refuse } from "../errors.ts";
import { checkItemCount, spend } from "../limits.ts";
import { type Builtin, type Builtins, entryOf, plain, takes } from "../values/builtin.ts";
import { asText, iterate } from "../values/coerce.ts";
import { defined, Generator, type Item, Tuple, truth } from "../values/item.ts";

/** An address, with the length of its network's prefix if one was written. */
interface Address {
  version: 4 | 6;
  number: bigint;
  prefix: number | undefined;
}

const BITS = { 4: 32, 6: 128 };

// The ranges are those of Python's ipaddress module, which differ from ipaddr.js's.
const PRIVATE =
  "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 192.0.0.170/31 192.0.2.0/24 " +
  "192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 " +
  "::/127 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10";
const RANGES: Record<string, string> = {
  link_local: "169.254.0.0/16 fe80::/10",
  loopback: "127.0.0.0/8 ::1",
  multicast: "224.0.0.0/4 ff00::/8",
  private: PRIVATE,
  reserved: "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9",
  site_local: "fec0::/10",
  unspecified: "0.0.0.0 ::",
};
const ALIASES: Record<string, string> = {
  linklocal: "link_local",
  ll: "link_local",
  lo: "loopback",
  sl: "site_local",
};

function parse(item: Item): Address | undefined {
  if (typeof item === "number" && Number.isInteger(item) && item >= 0) {
    return { version: item < 2 ** 32 ? 4 : 6, number: BigInt(item), prefix: undefined };
  }
  if (typeof defined(item) !== "string") return undefined;
  spend(4);
  const [host = "", mask, extra] = asText(item).split("/");
  const version = isIP(host);
  if ((version !== 4 && version !== 6) || extra !== undefined || !ipaddr.isValid(host)) return undefined;
  const number = ipaddr
    .parse(host)
    .toByteArray()
    .reduce((total, byte) => (total << 8n) + BigInt(byte), 0n);
  if (mask === undefined) return { version, number, prefix: undefined };
  const dotted =
    version === 4 && isIP(mask) === 4 ? ipaddr.IPv4.parse(mask).prefixLengthFromSubnetMask() : null;
  const prefix = /^\d+$/.test(mask) ? Number(mask) : dotted;
  return prefix !== null && prefix <= BITS[version] ? { version, number, prefix } : undefined;
}

/** Whether an IPv6 address only wraps an IPv4 one, as `::ffff:192.0.2.1` does. */
function isMapped(number: bigint): boolean {
  return number >> 32n === 0xffffn;
}

function format({ version, number, prefix }: Address): string {
  const bytes = Buffer.from(number.toString(16).padStart(BITS[version] / 4, "0"), "hex");
  const address = ipaddr.fromByteArray([...bytes]);
  let host = address instanceof ipaddr.IPv6 ? address.toRFC5952String() : address.toString();
  if (version === 6 && isMapped(number)) host = `::ffff:${bytes.subarray(12).join(".")}`;
  return prefix === undefined ? host : `${host}/${prefix}`;
}

function networkSize({ version, prefix = BITS[version] }: Address): bigint {
  return 1n << BigInt(BITS[version] - prefix);
}

function isWithin(address: Address, network: Address | undefined): boolean {
  return address.version === network?.version && (address.number ^ network.number) < networkSize(network);
}

function hasProperty(address: Address, option: string): boolean {
  if (isMapped(address.number)) {
    return hasProperty({ version: 4, number: address.number & 0xffffffffn, prefix: undefined }, option);
  }
  if (option === "global" || option === "public") return !hasProperty(address, "private");
  const ranges = entryOf(RANGES, entryOf(ALIASES, option) ?? option.replace("-", "_"));
  if (ranges === undefined)
    refuse(`knows only the options global, public, ${Object.keys(RANGES).join(", ")}`);
  return ranges.split(" ").some((range) => isWithin(address, parse(range)));
}

function select(item: Item, options: Item, version: Item): Address | undefined {
  const address = parse(item);
  if (!address || (truth(version) && version !== address.version)) return undefined;
  const wanted = truth(options) ? asText(options).split(",") : [];
  return wanted.every((option) => hasProperty(address, option.trim())) ? address : undefined;
}

function isList(item: Item): boolean {
  return Array.isArray(item) || item instanceof Tuple || item instanceof Generator;
}

/** Converts one address, or those of a list, IPv4 first. What is no address is dropped. */
function convertEach(item: Item, options: Item, version: Item, convert: (address: Address) => Item): Item {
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
  return takes("options?", (item, options = null) => convertEach(item, options, version, format));
}

function describer(describe: (address: Address) => Item): Builtin {
  return takes("options? version?", (item, options = null, version = null) => {
    const result = convertEach(item, options, version, describe);
    return isList(item) && !truth(result) ? null : result;
  });
}

function hostsOf(network: Address): string[] {
  const size = networkSize(network);
  checkItemCount(Number(size));
  spend(Number(size) * 4);
  const skipped = size > 2n ? 1 : 0;
  const first = network.number - (network.number % size) + BigInt(skipped);
  const length = Number(size) - skipped * (network.version === 4 ? 2 : 1);
  return Array.from({ length }, (_, at) =>
    format({ ...network, number: first + BigInt(at), prefix: undefined }),
  );
}

function filterByNetworks(source: Item, written: Item): Item {
  if (written === null) return source;
  const required = (item: Item) =>
    parse(item) ?? refuse("was given something that is no IP address or network");
  const networks = iterate(written).map(required);
  const keep = (items: Item) =>
    iterate(items).filter((item) => networks.some((network) => isWithin(required(item), network)));
  return source instanceof Map
    ? new Map([...source].map(([name, items]) => [name, keep(items)]))
    : keep(source);
}

function bracket(item: Item): Item {
  const address = parse(item);
  return address?.version === 6 ? `[${format(address)}]` : item;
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
  ip_host: describer((address) => format({ ...address, prefix: address.prefix ?? BITS[address.version] })),
  ipaddr: picker(null),
  ipv4: picker(4),
  ipv6: picker(6),
  ipwrap: plain((item) => (isList(item) ? iterate(item).map(bracket) : bracket(item))),
  is_ip: tester(null),
  is_ipv4: tester(4),
  is_ipv6: tester(6),
  mac_str_to_bytes: plain(macBytes),
  network_hosts: describer(hostsOf),
  network_size: describer((address) => int(networkSize(address))),
};
