import { INVALID, type Parameter, parameter } from "../../execution/index.ts";
import { IpAddress } from "../../python/index.ts";

export const ipAddress: Parameter<IpAddress> = parameter(
  "an IP address",
  (value) => (typeof value === "string" && IpAddress.parseHost(value)) || INVALID,
);

/** Host bits are dropped. */
export const subnet: Parameter<IpAddress> = parameter(
  "a subnet such as 10.0.0.0/24",
  (value) => (typeof value === "string" && IpAddress.parse(value)?.network) || INVALID,
);
