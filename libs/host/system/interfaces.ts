import { type NetworkInterfaceInfo, networkInterfaces } from "node:os";
import { listSystemFolder, readSystemFile, wordsByLine } from "./system-files.ts";

const IFF_UP = 1;

export interface Address {
  readonly address: string;
  readonly netmask: string;
  readonly prefixLength: number;
  /** The interface's name, or an alias such as `eth0:1`. */
  readonly label: string;
}

export interface NetworkInterface {
  readonly name: string;
  readonly hwaddr: string;
  readonly up: boolean;
  readonly inet: Address[];
  readonly inet6: Address[];
}

/** Every interface. One that is down, or has no carrier, is listed without its addresses. */
export function readInterfaces(): NetworkInterface[] {
  const assigned = Object.entries(networkInterfaces()).flatMap(([label, list = []]) =>
    list.map((info) => ({ ...info, label, name: label.replace(/:.*/, "") })),
  );
  // /proc/net follows this process's network namespace, which /sys may not.
  const known = wordsByLine(readSystemFile("/proc/net/dev"))
    .slice(2)
    .map(([first = ""]) => first.replace(/:.*/, ""));
  const names = known.length > 0 ? known : listSystemFolder("/sys/class/net");
  return Array.from(new Set([...names, ...assigned.map(({ name }) => name)]), (name) => {
    const own = assigned.filter((info) => info.name === name);
    return {
      name,
      hwaddr: own[0]?.mac ?? readSystemFile(`/sys/class/net/${name}/address`),
      up: own.length > 0 || (Number(readSystemFile(`/sys/class/net/${name}/flags`)) & IFF_UP) !== 0,
      inet: own.filter((info) => info.family === "IPv4").map(toAddress),
      inet6: own.filter((info) => info.family === "IPv6").map(toAddress),
    };
  });
}

function toAddress({ address, netmask, cidr, label }: NetworkInterfaceInfo & { label: string }): Address {
  return { address, netmask, prefixLength: Number(cidr?.split("/")[1] ?? 0), label };
}

/** Without repeats, in numeric order. */
export function sortAddresses(addresses: readonly string[]): string[] {
  return [...new Set(addresses)].sort((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1));
}

function sortKey(address: string): string {
  const [head = [], tail = []] = address
    .replace(/\/.*/, "")
    .split("::")
    .map((half) => half.split(/[.:]/));
  const gap = Array<string>(Math.max(0, 8 - head.length - tail.length)).fill("");
  return [...head, ...gap, ...tail].map((part) => part.padStart(4, "0")).join("");
}
