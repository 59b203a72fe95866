import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { connect } from "node:net";
import { endianness } from "node:os";
import {
  action,
  ExecutionError,
  type ExecutionModule,
  flag,
  INVALID,
  integer,
  number,
  oneOf,
  optional,
  parameter,
  query,
  withDefault,
} from "../../execution/index.ts";
import { matching } from "../../host/files/index.ts";
import { readSystemFile, reportLines, runTool, tryTool, wordsByLine } from "../../host/system/index.ts";
import { type Dict, dict, IpAddress } from "../../python/index.ts";
import { ipAddress } from "./parameters.ts";

const host = matching("a host name or an address", /^[\w:][\w.:%-]*$/);
const family = optional(oneOf("inet", "inet6"));
const port = parameter("a port from 1 to 65535", (value) => {
  const given = integer.convert(value);
  return given !== INVALID && given > 0 && given < 65_536 ? given : INVALID;
});

const [UP, GATEWAY, HOST, REJECT] = [0x1, 0x2, 0x4, 0x200];

function letters(hex = "0"): string {
  const bits = Number.parseInt(hex, 16);
  return bits & REJECT ? "" : [UP, GATEWAY, HOST].map((bit, at) => (bits & bit ? "UGH"[at] : "")).join("");
}

function ipv4Of(hex = ""): string {
  const bytes = [...Buffer.from(hex, "hex")];
  return (endianness() === "LE" ? bytes.reverse() : bytes).join(".");
}

const ipv6Of = (hex = "") => String(IpAddress.parseHost(hex.replace(/.{4}(?!$)/g, "$&:")));

function routes(wanted: string | undefined): Dict[] {
  const inet = wordsByLine(readSystemFile("/proc/net/route"))
    .slice(1)
    .map(([name, destination, gateway, flags, , , , mask]) => ({
      addr_family: "inet",
      destination: ipv4Of(destination),
      gateway: ipv4Of(gateway),
      netmask: ipv4Of(mask),
      flags: letters(flags),
      interface: name,
    }));
  const inet6 = wordsByLine(readSystemFile("/proc/net/ipv6_route")).map(
    ([destination, length = "", , , gateway, , , , flags, name]) => ({
      addr_family: "inet6",
      destination: `${ipv6Of(destination)}/${Number.parseInt(length, 16)}`,
      gateway: ipv6Of(gateway),
      netmask: "",
      flags: letters(flags),
      interface: name,
    }),
  );
  return [...inet, ...inet6]
    .filter((route) => route.flags && (!wanted || route.addr_family === wanted))
    .map((route) => dict(route));
}

const isDefault = (route: Dict) => route.get("destination") === "::/0" || route.get("netmask") === "0.0.0.0";

function describeSocket(line: string): Dict {
  const [proto, state, received, sent, local, remote] = line.trim().split(/\s+/);
  const [, program, pid] = /users:\(\("(.*?)",pid=(\d+)/.exec(line) ?? [];
  return dict({
    proto,
    "recv-q": received,
    "send-q": sent,
    "local-address": local,
    "remote-address": remote,
    state: proto === "tcp" ? state?.replace(/^ESTAB$/, "ESTABLISHED") : undefined,
    user: / uid:(\d+)/.exec(line)?.[1] ?? "0",
    inode: / ino:(\d+)/.exec(line)?.[1] ?? "0",
    program: program ? `${pid}/${program}` : "-",
  });
}

export const diagnosisFunctions: ExecutionModule = {
  routes: query("Returns the kernel's routes.", { family }, (named) => routes(named.family)),
  default_route: query("Returns the default routes.", { family }, (named) =>
    routes(named.family).filter(isDefault),
  ),
  get_route: query(
    "Returns the gateway, interface and source address for reaching an address. It needs ip.",
    { ip: ipAddress },
    async ({ ip }, context) => {
      const route = await runTool(context, ["ip", "route", "get", String(ip)]);
      const after = (word: string) => new RegExp(` ${word} (\\S+)`).exec(route)?.[1] ?? null;
      return dict({
        destination: String(ip),
        gateway: after("via"),
        interface: after("dev"),
        source: after("src"),
      });
    },
  ),
  arp: query("Returns the neighbours' IPv4 addresses, by their hardware addresses.", {}, () => {
    const rows = wordsByLine(readSystemFile("/proc/net/arp")).slice(1);
    return new Map(
      rows
        .filter(([, , flags]) => flags !== "0x0")
        .map(([address = "", , , hardware = ""]) => [hardware, address]),
    );
  }),
  netstat: query("Returns the TCP and UDP sockets. It needs ss.", {}, async (_named, context) =>
    (await reportLines(["ss", "-Htupnea"], context)).map(describeSocket),
  ),
  ping: action(
    "Sends four pings, and returns ping's output; with return_boolean=True, whether any was answered.",
    {
      host,
      timeout: optional(
        parameter("seconds", (value) => (value === false ? undefined : number.convert(value))),
      ),
      return_boolean: withDefault(flag, false),
    },
    async (named, context) => {
      const wait = named.timeout ? ["-W", String(named.timeout)] : [];
      const { retcode, stdout, stderr } = await tryTool(context, ["ping", ...wait, "-c", "4", named.host]);
      if (named.return_boolean) return retcode === 0;
      context.setRetcode(retcode);
      return (stdout + stderr).trimEnd();
    },
  ),
  connect: action(
    "Tries a TCP connection, and returns a result and a comment.",
    {
      host,
      port,
      proto: withDefault(oneOf("tcp"), "tcp"),
      timeout: withDefault(number, 5),
      family: optional(oneOf("ipv4", "ipv6")),
    },
    async (named, context) => {
      if (named.timeout <= 0) throw new ExecutionError("The timeout must be above 0.");
      const where = `on tcp port ${named.port}`;
      const found = await lookup(named.host, { family: Number(named.family?.slice(3) ?? 0) }).catch(
        () => undefined,
      );
      if (!found) return dict({ result: false, comment: `Unable to resolve host ${named.host} ${where}` });
      const socket = connect({
        host: found.address,
        port: named.port,
        timeout: named.timeout * 1000,
        signal: context.signal,
      });
      socket.on("timeout", () => socket.destroy(new Error("timed out")));
      const result = await once(socket, "connect").then(
        () => true,
        () => false,
      );
      socket.destroy();
      return dict({
        result,
        comment: `${result ? "Successfully connected" : "Unable to connect"} to ${named.host} (${found.address}) ${where}`,
      });
    },
  ),
};
