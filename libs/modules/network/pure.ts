import {
  definePureFunction,
  ExecutionError,
  optional,
  type PureModule,
  text,
} from "../../execution/index.ts";
import { dict, IpAddress } from "../../python/index.ts";
import { ipAddress, subnet } from "./parameters.ts";

/** The `network` functions that only calculate, and look at no interface. */
export const pure: PureModule = {
  ip_in_subnet: definePureFunction({
    doc: "Returns whether an address is in a subnet.",
    params: { ip_addr: ipAddress, cidr: subnet },
    run: ({ ip_addr, cidr }) => cidr.contains(ip_addr),
  }),
  is_private: definePureFunction({
    doc: "Returns whether an address is private.",
    params: { ip_addr: ipAddress },
    run: ({ ip_addr }) => ip_addr.is("private"),
  }),
  is_loopback: definePureFunction({
    doc: "Returns whether an address is a loopback one.",
    params: { ip_addr: ipAddress },
    run: ({ ip_addr }) => ip_addr.is("loopback"),
  }),
  convert_cidr: definePureFunction({
    doc: "Returns a subnet's network, netmask and broadcast addresses.",
    params: { cidr: subnet },
    run: ({ cidr }) =>
      dict({ network: String(cidr.host), netmask: String(cidr.netmask), broadcast: String(cidr.broadcast) }),
  }),
  calc_net: definePureFunction({
    doc: "Returns the subnet of an address and a netmask.",
    params: { ip_addr: text, netmask: optional(text) },
    run({ ip_addr, netmask }) {
      const found = IpAddress.parse(netmask ? `${ip_addr}/${netmask}` : ip_addr);
      if (found) return String(found.network);
      throw new ExecutionError(
        "Give an address and a netmask, such as 10.1.2.3 255.255.0.0, or 10.1.2.3/16.",
      );
    },
  }),
};
