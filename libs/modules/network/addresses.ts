import ipaddr from "ipaddr.js";
import { INVALID, type Parameter, parameter } from "../../execution/index.ts";

type Ip = ipaddr.IPv4 | ipaddr.IPv6;

/** The ranges that Python calls private: all that isn't routed on the internet, except shared address space. */
const PUBLIC_RANGES = ["unicast", "carrierGradeNat", "multicast", "6to4", "rfc6052"];

function parseIp(text: string): Ip | undefined {
  return ipaddr.IPv4.isValidFourPartDecimal(text) || ipaddr.IPv6.isValid(text)
    ? ipaddr.parse(text)
    : undefined;
}

export function isPrivate(address: string): boolean {
  return !PUBLIC_RANGES.includes(ipaddr.parse(address).range());
}

export function rangeOf(address: string): string {
  return ipaddr.parse(address).range();
}

export function isLoopback(address: string): boolean {
  return rangeOf(address) === "loopback";
}

export class Subnet {
  readonly #bytes: number[];
  readonly prefixLength: number;

  constructor(address: string, prefixLength: number) {
    this.#bytes = ipaddr.parse(address).toByteArray();
    this.prefixLength = prefixLength;
  }

  /** Reads `ADDRESS`, `ADDRESS/LENGTH` or `ADDRESS/NETMASK`. Host bits are dropped. */
  static parse(text: string): Subnet | undefined {
    const [address = "", mask, ...extra] = text.split("/");
    const bits = (parseIp(address)?.toByteArray().length ?? 0) * 8;
    const length =
      mask === undefined
        ? bits
        : /^\d+$/.test(mask)
          ? Number(mask)
          : parseIp(mask)?.prefixLengthFromSubnetMask();
    return bits > 0 && extra.length === 0 && typeof length === "number" && length <= bits
      ? new Subnet(address, length)
      : undefined;
  }

  get network(): string {
    return this.#combine((byte, mask) => byte & mask);
  }

  get netmask(): string {
    return this.#combine((_byte, mask) => mask);
  }

  get broadcast(): string {
    return this.#combine((byte, mask) => byte | (~mask & 0xff));
  }

  contains(address: string): boolean {
    return new Subnet(address, this.prefixLength).network === this.network;
  }

  toString(): string {
    return `${this.network}/${this.prefixLength}`;
  }

  #combine(pick: (byte: number, mask: number) => number): string {
    const maskAt = (at: number) => (0xff00 >> Math.min(8, Math.max(0, this.prefixLength - at * 8))) & 0xff;
    return ipaddr.fromByteArray(this.#bytes.map((byte, at) => pick(byte, maskAt(at)))).toString();
  }
}

export const ipAddress: Parameter<string> = parameter("an IP address", (value) =>
  typeof value === "string" && parseIp(value) ? value : INVALID,
);

export const subnet: Parameter<Subnet> = parameter(
  "a subnet such as 10.0.0.0/24",
  (value) => (typeof value === "string" && Subnet.parse(value)) || INVALID,
);
