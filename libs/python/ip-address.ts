import { isIP } from "node:net";
import ipaddr from "ipaddr.js";

const BITS = { 4: 32, 6: 128 };

/** The ranges of Python's `ipaddress` in 3.12.4, which differ from those of ipaddr.js. */
const RANGES = {
  link_local: "169.254.0.0/16 fe80::/10",
  loopback: "127.0.0.0/8 ::1",
  multicast: "224.0.0.0/4 ff00::/8",
  private:
    "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 " +
    "192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 " +
    "::/127 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10",
  reserved: "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9",
  site_local: "fec0::/10",
  unspecified: "0.0.0.0 ::",
};
const PUBLIC_WITHIN_PRIVATE =
  "192.0.0.9 192.0.0.10 2001:1::1 2001:1::2 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28";

type AddressKind = keyof typeof RANGES;
export const ADDRESS_KINDS = Object.keys(RANGES) as AddressKind[];

/** An IP address, with the length of its network's prefix if it has one: Python's `ip_interface`. */
export class IpAddress {
  readonly version: 4 | 6;
  readonly number: bigint;
  readonly prefixLength: number | undefined;

  constructor(version: 4 | 6, number: bigint, prefixLength?: number) {
    this.version = version;
    this.number = number;
    this.prefixLength = prefixLength;
  }

  /** Reads an address alone. Node's check is the strict one: no short forms, and no leading zeros. */
  static parseHost(text: string): IpAddress | undefined {
    const version = isIP(text);
    if (version === 4) return new IpAddress(4, BigInt(ipv4Number(text)));
    if (version !== 6) return undefined;
    const { parts } = ipaddr.IPv6.parse(text.replace(/%.*/, ""));
    const word = (at: number) => BigInt((parts[at] ?? 0) * 0x10000 + (parts[at + 1] ?? 0));
    return new IpAddress(6, (word(0) << 96n) | (word(2) << 64n) | (word(4) << 32n) | word(6));
  }

  /** Reads `ADDRESS`, `ADDRESS/LENGTH` or, for IPv4, `ADDRESS/NETMASK` and `ADDRESS/HOSTMASK`. */
  static parse(text: string): IpAddress | undefined {
    const [written = "", mask, extra] = text.split("/");
    const host = extra === undefined ? IpAddress.parseHost(written) : undefined;
    if (!host || mask === undefined) return host;
    const length = /^\d+$/.test(mask) ? Number(mask) : host.version === 4 ? lengthOfMask(mask) : undefined;
    return length !== undefined && length <= BITS[host.version] ? host.withPrefix(length) : undefined;
  }

  /** By default, as a network of this address alone, unless it has a prefix already. */
  withPrefix(length = this.prefixLength ?? BITS[this.version]): IpAddress {
    return new IpAddress(this.version, this.number, length);
  }

  get host(): IpAddress {
    return new IpAddress(this.version, this.number);
  }

  /** How many addresses its network has. */
  get size(): bigint {
    return 1n << this.#hostBits;
  }

  /** Its network, without the host bits, and always with a prefix. */
  get network(): IpAddress {
    return new IpAddress(this.version, this.number & -this.size, this.prefixLength).withPrefix();
  }

  get netmask(): IpAddress {
    return new IpAddress(this.version, (1n << BigInt(BITS[this.version])) - this.size);
  }

  get broadcast(): IpAddress {
    return new IpAddress(this.version, this.number | (this.size - 1n));
  }

  contains(other: IpAddress | undefined): boolean {
    return other?.version === this.version && (other.number ^ this.number) >> this.#hostBits === 0n;
  }

  /** Python's `is_private` and the like. An IPv4 address wrapped in IPv6 is judged as itself. */
  is(kind: AddressKind): boolean {
    const address = this.#wrapped ?? this;
    const isIn = (ranges: string) =>
      ranges.split(" ").some((range) => IpAddress.parse(range)?.contains(address));
    return isIn(RANGES[kind]) && !(kind === "private" && isIn(PUBLIC_WITHIN_PRIVATE));
  }

  toString(): string {
    if (this.prefixLength !== undefined) return `${this.host}/${this.prefixLength}`;
    if (this.#wrapped) return `::ffff:${this.#wrapped}`;
    const bytes = [...Buffer.from(this.number.toString(16).padStart(BITS[this.version] / 4, "0"), "hex")];
    return this.version === 4 ? bytes.join(".") : new ipaddr.IPv6(bytes).toRFC5952String();
  }

  get #hostBits(): bigint {
    return BigInt(BITS[this.version] - (this.prefixLength ?? BITS[this.version]));
  }

  /** The IPv4 address in one such as `::ffff:192.0.2.1`. */
  get #wrapped(): IpAddress | undefined {
    return this.number >> 32n === 0xffffn ? new IpAddress(4, this.number & 0xffffffffn) : undefined;
  }
}

function ipv4Number(text: string): number {
  return text.split(".").reduce((total, octet) => total * 256 + Number(octet), 0);
}

function lengthOfMask(mask: string): number | undefined {
  if (isIP(mask) !== 4) return undefined;
  const bits = ipv4Number(mask).toString(2).padStart(32, "0");
  return (/^(1*)0*$/.exec(bits) ?? /^(0*)1*$/.exec(bits))?.[1]?.length;
}
