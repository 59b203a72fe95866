import { IpAddress } from "../python/index.ts";
import { quoted, TermProblem } from "./errors.ts";
import { type FactSet, lookUp } from "./facts.ts";

const ADDRESS_FORMS = "Write an address or a network, such as 10.0.0.5, 10.0.0.0/24 or 2001:db8::/32.";

/** Tests the `ipv4` or `ipv6` grain against an address or a network. */
export function compileSubnet(text: string): { grain: string; test: (grains: FactSet) => boolean } {
  const network = parseNetwork(text);
  const contains = (item: unknown) => typeof item === "string" && network.contains(IpAddress.parseHost(item));
  const grain = `ipv${network.version}`;
  const test = (grains: FactSet) => {
    const addresses = lookUp(grains, grain);
    return Array.isArray(addresses) ? addresses.some(contains) : contains(addresses);
  };
  return { grain, test };
}

function parseNetwork(text: string): IpAddress {
  const [address = "", mask, extra] = text.split("/");
  const host = IpAddress.parseHost(address);
  if (!host || extra !== undefined) {
    throw new TermProblem(`${quoted(text)} is not an IP address or a network`, ADDRESS_FORMS);
  }
  const network = IpAddress.parse(text)?.network;
  if (!network) {
    throw new TermProblem(
      `${quoted(`/${mask}`)} is not a prefix length or a netmask of IPv${host.version}`,
      ADDRESS_FORMS,
    );
  }
  if (network.number !== host.number) {
    throw new TermProblem(
      `${quoted(text)} has host bits set`,
      `Write ${network} for the network, or ${host} for the one host.`,
    );
  }
  return network;
}
