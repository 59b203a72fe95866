import { hostname } from "node:os";
import {
  type Address,
  type NetworkInterface,
  readInterfaces,
  readSystemFile,
  sortAddresses,
  wordsByLine,
} from "../system/index.ts";

const isIpv6 = (address: string) => address.includes(":");
const isIpv4 = (address: string) => !isIpv6(address);

export function networkGrains() {
  const interfaces = readInterfaces();
  const plain = (list: Address[]) => list.map(({ address }) => address);
  const byName = <T>(pick: (entry: NetworkInterface) => T) =>
    new Map(interfaces.map((entry) => [entry.name, pick(entry)]));
  return {
    ...nameGrains(hostname(), readSystemFile("/etc/hosts")),
    ipv4: sortAddresses(interfaces.flatMap(({ inet }) => plain(inet))),
    ipv6: sortAddresses(interfaces.flatMap(({ inet6 }) => plain(inet6))),
    ip_interfaces: byName(({ inet, inet6 }) => plain([...inet, ...inet6])),
    ip4_interfaces: byName(({ inet }) => plain(inet)),
    ip6_interfaces: byName(({ inet6 }) => plain(inet6)),
    hwaddr_interfaces: byName(({ hwaddr }) => hwaddr),
    ...gatewayGrains(),
    dns: resolverGrain(),
  };
}

/** The host's names, from its host name and the hosts file alone, so that a broken resolver can't stall them. */
export function nameGrains(name: string, hostsFile: string) {
  const entries = wordsByLine(hostsFile.replace(/#.*/g, ""));
  const canonical = entries.find((words) => words.includes(name, 1))?.[1];
  const usable = canonical && !canonical.startsWith("localhost") && !name.includes(".");
  const fqdn = usable ? canonical : name;
  const [host = "", ...domain] = fqdn.split(".");
  const addresses = sortAddresses(
    entries.filter((words) => words.includes(fqdn, 1)).map(([address = ""]) => address),
  );
  return {
    localhost: name,
    fqdn,
    host,
    domain: domain.join("."),
    fqdns: domain.length > 0 ? [fqdn] : [],
    fqdn_ip4: addresses.filter(isIpv4),
    fqdn_ip6: addresses.filter(isIpv6),
  };
}

/** Each is the default gateway's address, `true` for a default route without one, or `false`. */
function gatewayGrains() {
  const route4 = wordsByLine(readSystemFile("/proc/net/route")).find(
    (words) => words[1] === "00000000" && words[7] === "00000000",
  );
  const route6 = wordsByLine(readSystemFile("/proc/net/ipv6_route")).find(
    (words) => words[1] === "00" && words[9] !== "lo",
  );
  const gateway = (hex: string | undefined, format: (hex: string) => string) =>
    hex !== undefined && (/^0+$/.test(hex) || format(hex));
  return {
    ip_gw: Boolean(route4 ?? route6),
    ip4_gw: gateway(route4?.[2], (hex) =>
      new Uint8Array(Uint32Array.of(Number.parseInt(hex, 16)).buffer).join("."),
    ),
    ip6_gw: gateway(route6?.[4], (hex) =>
      new URL(`http://[${hex.match(/.{4}/g)?.join(":")}]`).hostname.slice(1, -1),
    ),
  };
}

function resolverGrain() {
  const lines = wordsByLine(readSystemFile("/etc/resolv.conf").replace(/[#;].*/g, ""));
  const setting = (name: string) => lines.filter(([first]) => first === name).map((words) => words.slice(1));
  const nameservers = [...new Set(setting("nameserver").flat())];
  return {
    nameservers,
    ip4_nameservers: nameservers.filter(isIpv4),
    ip6_nameservers: nameservers.filter(isIpv6),
    sortlist: setting("sortlist").flat(),
    domain: setting("domain").at(-1)?.[0] ?? "",
    search: setting("search").at(-1) ?? [],
    options: setting("options").flat(),
  };
}
