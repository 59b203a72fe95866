import { isDeepStrictEqual } from "node:util";
import * as v from "valibot";
import { ExecutionError } from "../../execution/index.ts";
import { type Dict, dict, fromPlain, type Json } from "../../python/index.ts";
import { type Docker, type Fields, fields, route, unlessGone } from "./engine.ts";
import { isUnset } from "./values.ts";

const endpoint = v.looseObject({
  Aliases: v.nullish(v.array(v.string())),
  Links: v.nullish(v.array(v.string())),
  IPAMConfig: v.nullish(fields),
});

const containerSchema = v.looseObject({
  Id: v.string(),
  Name: v.string(),
  Image: v.string(),
  State: v.looseObject({ Running: v.boolean(), Paused: v.boolean() }),
  Config: fields,
  HostConfig: fields,
  NetworkSettings: v.looseObject({ Networks: v.nullish(v.record(v.string(), endpoint), {}) }),
});

export type Container = v.InferOutput<typeof containerSchema>;
export type ContainerState = "running" | "paused" | "stopped";

/** The daemon also answers to the start of an id, and `db` must not be taken for `db41f0…`. */
export async function findContainer(docker: Docker, name: string): Promise<Container | undefined> {
  const found = await docker.find(route`/containers/${name}/json`, containerSchema);
  return found?.Name === `/${name}` || name.length >= 12 ? found : undefined;
}

export async function inspectContainer(docker: Docker, name: string): Promise<Container> {
  const found = await findContainer(docker, name);
  if (!found) throw new ExecutionError(`Container '${name}' does not exist`);
  return found;
}

export function stateOf({ State }: Container): ContainerState {
  return State.Paused ? "paused" : State.Running ? "running" : "stopped";
}

/** With no name, the daemon makes one up. */
export async function createContainer(docker: Docker, body: Fields, name = ""): Promise<Container> {
  const { Id } = await docker.ask(
    "POST",
    route`/containers/create?name=${name}`,
    v.object({ Id: v.string() }),
    body,
  );
  return inspectContainer(docker, Id);
}

export async function startContainer(docker: Docker, container: Container): Promise<void> {
  await docker.send(
    "POST",
    route`/containers/${container.Id}/${container.State.Paused ? "unpause" : "start"}`,
  );
}

export async function stopContainer(docker: Docker, container: Container, timeout?: number): Promise<void> {
  if (container.State.Paused) await startContainer(docker, container);
  await docker.send(
    "POST",
    route`/containers/${container.Id}/stop` + (timeout === undefined ? "" : `?t=${timeout}`),
  );
}

/** Stops it first. Its anonymous volumes stay, unless `volumes` is set. */
export async function removeContainer(
  docker: Docker,
  container: Container,
  options: { timeout?: number; volumes?: boolean } = {},
) {
  const { Id, State, HostConfig } = container;
  if (State.Running) await stopContainer(docker, container, options.timeout);
  await unlessGone(
    State.Running && HostConfig.AutoRemove
      ? docker.send("POST", route`/containers/${Id}/wait?condition=removed`)
      : docker.send("DELETE", route`/containers/${Id}?v=${options.volumes ?? false}`),
  );
}

/** Without a terminal, the daemon sends each piece of output behind a header of 8 bytes that ends in its length. */
export async function logsOf(docker: Docker, container: Container, tail = "all"): Promise<string> {
  const sent = await docker.send(
    "GET",
    route`/containers/${container.Id}/logs?stdout=true&stderr=true&tail=${tail}`,
  );
  if (container.Config.Tty) return String(sent);
  const pieces: Buffer[] = [];
  for (let at = 0; at + 8 <= sent.length; at += 8 + sent.readUInt32BE(at + 4))
    pieces.push(sent.subarray(at + 8, at + 8 + sent.readUInt32BE(at + 4)));
  return String(Buffer.concat(pieces));
}

/** They differ between containers that are made alike, or by other clients or versions of the daemon. */
const INCIDENTAL = /^(Image|Attach\w+|StdinOnce|ConsoleSize|MaskedPaths|ReadonlyPaths)$/;
/** The daemon makes these up unless they are given. */
const INVENTED = ["Hostname", "MacAddress"];
const ORDERED = ["Cmd", "Entrypoint", "Dns", "DnsSearch"];

function comparable(field: string, value: Json | undefined): unknown {
  if (isUnset(value) || (field === "NetworkMode" && (value === "default" || value === "bridge")))
    return undefined;
  if (!Array.isArray(value) || ORDERED.includes(field)) return value;
  // A link reads `/db:/web/alias`, with the container's own name in it.
  return value
    .map((item) => JSON.stringify(field === "Links" ? String(item).replace(/:\/[^/]*\//, ":") : item))
    .sort();
}

/** The names alone of the variables that differ: their values are often passwords. */
function onlyIn(variables: Json | undefined, others: Json | undefined): string[] {
  const listed = (given: Json | undefined) => (Array.isArray(given) ? given.map(String) : []);
  return listed(variables).flatMap((entry) =>
    listed(others).includes(entry) ? [] : `${entry.split("=")[0]}=<hidden>`,
  );
}

/** How a container differs from a model that was made from `body`. */
export function compareContainers(current: Container, model: Container, body: Fields): Dict {
  const changes: Dict = new Map();
  for (const section of ["Config", "HostConfig"] as const) {
    const differences: Dict = new Map();
    for (const field of new Set([...Object.keys(current[section]), ...Object.keys(model[section])])) {
      if (INCIDENTAL.test(field) || (INVENTED.includes(field) && !body[field])) continue;
      const [old, wanted] = [current[section][field], model[section][field]];
      if (isDeepStrictEqual(comparable(field, old), comparable(field, wanted))) continue;
      const shown =
        field === "Env" ? { old: onlyIn(old, wanted), new: onlyIn(wanted, old) } : { old, new: wanted };
      differences.set(field, dict({ old: fromPlain(shown.old), new: fromPlain(shown.new) }));
    }
    if (differences.size > 0) changes.set(section, differences);
  }
  return changes;
}
