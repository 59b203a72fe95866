import { hostname } from "node:os";
import {
  ExecutionError,
  type ExecutionModule,
  flag,
  listOf,
  oneOf,
  optional,
  query,
  text,
  withDefault,
} from "../../execution/index.ts";
import { nameGrains } from "../../host/grains/index.ts";
import {
  type Address,
  type NetworkInterface,
  readInterfaces,
  readSystemFile,
  sortAddresses,
} from "../../host/system/index.ts";
import { type Dict, dict, globMatches, IpAddress, type Value } from "../../python/index.ts";
import { diagnosisFunctions } from "./diagnosis.ts";
import { subnet } from "./parameters.ts";

type Family = "inet" | "inet6";

function parsed({ address, prefixLength }: Address): IpAddress {
  const host = IpAddress.parseHost(address);
  if (!host) throw new ExecutionError(`The system lists ${address}, which is not an IP address.`);
  return host.withPrefix(prefixLength);
}

const subnetOf = (entry: Address) => String(parsed(entry).network);

function scopeOf(address: IpAddress): string {
  if (address.is("loopback")) return "host";
  return address.is("link_local") ? "link" : "global";
}

function describeIpv4(entry: Address): Dict {
  const { address, netmask, label, prefixLength } = entry;
  const own = parsed(entry);
  const broadcast = own.is("loopback") || prefixLength > 30 ? null : String(own.broadcast);
  return dict({ address, netmask, broadcast, label });
}

function describe({ up, hwaddr, inet, inet6 }: NetworkInterface): Dict {
  // Linux calls an address secondary when an earlier one has the same subnet.
  const subnets = inet.map(subnetOf);
  const primary = inet.filter((_entry, at) => subnets.indexOf(subnets[at] ?? "") === at);
  const secondary = inet.filter((entry) => !primary.includes(entry));
  const unlessEmpty = (list: Value[]) => (list.length > 0 ? list : undefined);
  return dict({
    up,
    hwaddr,
    inet: unlessEmpty(primary.map(describeIpv4)),
    secondary: unlessEmpty(secondary.map((entry) => new Map([["type", "inet"], ...describeIpv4(entry)]))),
    inet6: unlessEmpty(
      inet6.map((entry) =>
        dict({
          address: entry.address,
          prefixlen: String(entry.prefixLength),
          scope: scopeOf(parsed(entry)),
        }),
      ),
    ),
  });
}

/** `names` are globs, in a list or separated by commas. */
function addressesOf(family: Family, names: string[] | undefined, withLoopback: boolean): Address[] {
  const globs = names?.flatMap((name) => name.split(","));
  return readInterfaces()
    .filter(({ name }) => !globs || globs.some((glob) => globMatches(glob, name)))
    .flatMap((entry) => entry[family])
    .filter((entry) => withLoopback || !parsed(entry).is("loopback"));
}

function defineAddressList(family: Family, shown: string) {
  return query(
    `Returns the ${shown} addresses, perhaps only those of some interfaces, of a subnet, or of type public or private.`,
    {
      interface: optional(listOf(text)),
      include_loopback: withDefault(flag, false),
      cidr: optional(subnet),
      type: optional(oneOf("public", "private")),
    },
    ({ interface: names, include_loopback, cidr, type }) =>
      sortAddresses(
        addressesOf(family, names, include_loopback)
          .filter((entry) => !cidr || cidr.contains(parsed(entry)))
          .filter((entry) => !type || parsed(entry).is("private") === (type === "private"))
          .map(({ address }) => address),
      ),
  );
}

function defineSubnetList(family: Family, shown: string) {
  return query(
    `Returns the ${shown} subnets that this host is in.`,
    { interfaces: optional(listOf(text)) },
    ({ interfaces }) => sortAddresses(addressesOf(family, interfaces, false).map(subnetOf)),
  );
}

function defineLookup(what: string, pick: (entry: NetworkInterface) => Value) {
  return query(`Returns an interface's ${what}.`, { iface: text }, ({ iface }) => {
    const all = readInterfaces();
    const found = all.find(({ name }) => name === iface);
    if (found) return pick(found);
    throw new ExecutionError(
      `Interface "${iface}" not in available interfaces: ${all.map(({ name }) => `"${name}"`).join(", ")}`,
    );
  });
}

const ip_addrs = defineAddressList("inet", "IPv4");
const ip_addrs6 = defineAddressList("inet6", "IPv6");
const hw_addr = defineLookup("hardware address", ({ hwaddr }) => hwaddr);

export const functions: ExecutionModule = {
  ...diagnosisFunctions,
  interfaces: query(
    "Returns every interface with its state and addresses.",
    {},
    () => new Map(readInterfaces().map((entry) => [entry.name, describe(entry)])),
  ),
  interface: defineLookup(
    "IPv4 addresses, with their netmasks",
    (entry) => describe(entry).get("inet") ?? false,
  ),
  interface_ip: defineLookup("first IPv4 address", ({ inet }) => inet[0]?.address ?? ""),
  hw_addr,
  hwaddr: hw_addr,
  ip_addrs,
  ipaddrs: ip_addrs,
  ip_addrs6,
  ipaddrs6: ip_addrs6,
  subnets: defineSubnetList("inet", "IPv4"),
  subnets6: defineSubnetList("inet6", "IPv6"),
  ifacestartswith: query(
    "Lists the interfaces that have an IPv4 address with this beginning.",
    { cidr: text },
    ({ cidr }) =>
      readInterfaces().flatMap(({ name, inet }) =>
        inet.filter(({ address }) => address.startsWith(cidr)).map(({ label }) => label ?? name),
      ),
  ),
  get_hostname: query("Returns the host name.", {}, () => hostname()),
  get_fqdn: query(
    "Returns the full host name, as the hosts file gives it.",
    {},
    () => nameGrains(hostname(), readSystemFile("/etc/hosts")).fqdn,
  ),
  in_subnet: query(
    "Returns whether this host has an address, other than loopback, in a subnet.",
    { cidr: subnet },
    ({ cidr }) =>
      [...addressesOf("inet", undefined, false), ...addressesOf("inet6", undefined, false)].some((entry) =>
        cidr.contains(parsed(entry)),
      ),
  ),
};
