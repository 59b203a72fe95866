import * as v from "valibot";
import { bindArguments, INVALID, optional, parameter, text } from "../../execution/index.ts";
import { type Dict, dict, fromPlain, isDict, isEqual, pythonStr, type Value } from "../../python/index.ts";
import { mergedMapping } from "../programs/index.ts";
import type { Container } from "./containers.ts";
import { type Docker, type Fields, fields, route } from "./engine.ts";
import { words } from "./values.ts";

const networkSchema = v.looseObject({
  Id: v.string(),
  Name: v.string(),
  IPAM: v.looseObject({
    Driver: v.nullish(v.string()),
    Options: v.nullish(fields),
    Config: v.nullish(v.array(fields), []),
  }),
  Containers: v.nullish(v.record(v.string(), v.looseObject({ Name: v.string() })), {}),
});

export type Network = v.InferOutput<typeof networkSchema>;

export async function findNetwork(docker: Docker, name: string): Promise<Network | undefined> {
  const found = await docker.find(route`/networks/${name}`, networkSchema);
  return found?.Name === name || name.length >= 12 ? found : undefined;
}

export function findVolume(docker: Docker, name: string) {
  return docker.find(route`/volumes/${name}`, fields);
}

export function createVolume(
  docker: Docker,
  Name: string,
  Driver?: string,
  DriverOpts?: Record<string, string>,
) {
  return docker.ask("POST", "/volumes/create", fields, { Name, Driver, DriverOpts });
}

/** How a container is on a network. */
export const endpointParams = {
  aliases: optional(words),
  links: optional(words),
  ipv4_address: optional(text),
  ipv6_address: optional(text),
};

export interface Endpoint {
  readonly aliases?: string[];
  readonly links?: string[];
  readonly ipv4_address?: string;
  readonly ipv6_address?: string;
}

export const networksParam = parameter("networks, each a name or a name with its settings", (value) => {
  const networks = new Map<string, Endpoint>();
  for (const item of typeof value === "string" ? value.split(/,\s*/) : [value].flat()) {
    const entries: [Value, Value][] = isDict(item) ? [...item] : [[item, null]];
    for (const [name, given] of entries) {
      const settings = mergedMapping.convert(given ?? []);
      if (settings === INVALID) return INVALID;
      networks.set(pythonStr(name), bindArguments({ params: endpointParams }, [], settings).named);
    }
  }
  return networks;
});

export function endpointsOf(container: Container): Map<string, Endpoint> {
  // The daemon adds the short id, and in some versions the host name.
  const isOwn = (alias: string) => alias === container.Id.slice(0, 12) || alias === container.Config.Hostname;
  const address = (given: Fields | null | undefined, key: string) =>
    given?.[key] ? String(given[key]) : undefined;
  return new Map(
    Object.entries(container.NetworkSettings.Networks).map(([name, { Aliases, Links, IPAMConfig }]) => [
      name,
      {
        aliases: Aliases?.filter((alias) => !isOwn(alias)),
        links: Links ?? undefined,
        ipv4_address: address(IPAMConfig, "IPv4Address"),
        ipv6_address: address(IPAMConfig, "IPv6Address"),
      },
    ]),
  );
}

export function connect(docker: Docker, container: string, network: string, given: Endpoint = {}) {
  const IPAMConfig = { IPv4Address: given.ipv4_address ?? "", IPv6Address: given.ipv6_address ?? "" };
  const hasAddress = given.ipv4_address || given.ipv6_address;
  const EndpointConfig = {
    Aliases: given.aliases ?? null,
    Links: given.links ?? null,
    IPAMConfig: hasAddress ? IPAMConfig : null,
  };
  return docker.send("POST", route`/networks/${network}/connect`, { Container: container, EndpointConfig });
}

export function disconnect(docker: Docker, container: string, network: string) {
  return docker.send("POST", route`/networks/${network}/disconnect`, { Container: container });
}

/** The networks that a container has to join, leave or join anew, each with its old and new settings. */
export function networkChanges(
  container: Container,
  wanted: ReadonlyMap<string, Endpoint>,
): Map<string, Dict> {
  const current = endpointsOf(container);
  const shown = (given: Endpoint | undefined): Value => {
    if (!given) return null;
    const aliases = given.aliases?.filter((alias) => alias !== container.Config.Hostname).sort() ?? [];
    return fromPlain({
      ipv4_address: undefined,
      ipv6_address: undefined,
      ...given,
      aliases,
      links: given.links ?? [],
    });
  };
  const changes = new Map<string, Dict>();
  for (const name of new Set([...wanted.keys(), ...current.keys()])) {
    const [old, now] = [shown(current.get(name)), shown(wanted.get(name))];
    if (!isEqual(old, now)) changes.set(name, dict({ old, new: now }));
  }
  return changes;
}

/** Puts a container on exactly these networks. */
export async function alignNetworks(
  docker: Docker,
  container: Container,
  wanted: ReadonlyMap<string, Endpoint>,
) {
  for (const [name, change] of networkChanges(container, wanted)) {
    if (change.get("old") !== null) await disconnect(docker, container.Id, name);
    if (wanted.has(name)) await connect(docker, container.Id, name, wanted.get(name));
  }
}
