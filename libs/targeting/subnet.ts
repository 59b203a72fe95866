import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { quoted, TermProblem } from "./errors.ts";
import { type FactSet, lookUp } from "./facts.ts";

const ADDRESS_FORMS = "Write an address or a network, such as 10.0.0.5, 10.0.0.0/24 or 2001:db8::/32.";

/** Tests the `ipv4` or `ipv6` grain against an address or a network. */
export function compileSubnet(text: string): (grains: FactSet) => boolean {
  const [address = "", mask, ...extra] = text.split("/");
  // Node's check is the strict one: no short forms, and no octets with leading zeros.
  const version = isIP(address);
  if (version === 0 || extra.length > 0) {
    throw new TermProblem(`${quoted(text)} is not an IP address or a network`, ADDRESS_FORMS);
  }
  const width = version === 4 ? 32 : 128;
  const prefixLength = mask === undefined ? width : parsePrefixLength(mask, version);
  if (prefixLength === undefined || prefixLength > width) {
    throw new TermProblem(
      `${quoted(`/${mask}`)} is not a prefix length or a netmask of IPv${version}`,
      ADDRESS_FORMS,
    );
  }
  const network = parseAddress(address);
  const family = version === 4 ? ipaddr.IPv4 : ipaddr.IPv6;
  const base = family.networkAddressFromCIDR(`${network}/${prefixLength}`).toString();
  if (base !== network.toString()) {
    throw new TermProblem(
      `${quoted(text)} has host bits set`,
      `Write ${base}/${prefixLength} for the network, or ${network} for the one host.`,
    );
  }
  const contains = (item: unknown) =>
    typeof item === "string" && isIP(item) === version && parseAddress(item).match(network, prefixLength);
  const grain = `ipv${version}`;
  return (grains) => {
    const addresses = lookUp(grains, grain);
    return Array.isArray(addresses) ? addresses.some(contains) : contains(addresses);
  };
}

function parseAddress(address: string): ipaddr.IPv4 | ipaddr.IPv6 {
  return address.includes(":") ? ipaddr.IPv6.parse(address.replace(/%.*/, "")) : ipaddr.IPv4.parse(address);
}

function parsePrefixLength(mask: string, version: number): number | undefined {
  if (/^\d+$/.test(mask)) return Number(mask);
  if (version !== 4 || isIP(mask) !== 4) return undefined;
  const netmask = ipaddr.IPv4.parse(mask);
  const fromHostmask = new ipaddr.IPv4(netmask.octets.map((octet) => 255 - octet));
  return netmask.prefixLengthFromSubnetMask() ?? fromHostmask.prefixLengthFromSubnetMask() ?? undefined;
}
