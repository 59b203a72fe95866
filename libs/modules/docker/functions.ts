import * as v from "valibot";
import {
  type ArgumentsOf,
  defineFunction,
  ExecutionError,
  type ExecutionModule,
  integer,
  optional,
  type ParameterList,
  text,
  withDefault,
} from "../../execution/index.ts";
import * as d from "../../host/docker/index.ts";
import { offByDefault, optionalText } from "../../host/programs/index.ts";
import { dict, fromPlain, isDict, pythonStr } from "../../python/index.ts";

/** A daemon may hang, so none of these is quick. */
function define<P extends ParameterList>(
  doc: string,
  params: P,
  run: (docker: d.Docker, named: ArgumentsOf<P>) => Promise<unknown>,
) {
  return defineFunction({
    doc,
    mode: "supervised",
    params,
    async run(named, context) {
      return fromPlain(await run(await d.Docker.open(context), named));
    },
  });
}

const name = d.objectName;
const timeout = optional(integer);

function transition(
  doc: string,
  wanted: d.ContainerState,
  work: (docker: d.Docker, container: d.Container, seconds?: number) => Promise<unknown>,
) {
  return define(doc, { name, timeout }, async (docker, named) => {
    const container = await d.inspectContainer(docker, named.name);
    await work(docker, container, named.timeout);
    const after = await d.findContainer(docker, container.Id);
    const state = { old: d.stateOf(container), new: after ? d.stateOf(after) : "stopped" };
    return { result: state.new === wanted, state };
  });
}

function inspector(
  kind: string,
  find: (docker: d.Docker, name: string) => Promise<unknown>,
  declared = name,
) {
  return define(`Returns all that Docker knows of ${kind}.`, { name: declared }, async (docker, named) => {
    const found = await find(docker, named.name);
    if (!found) throw new ExecutionError(`'${named.name}' is not the name of ${kind}.`);
    return found;
  });
}

const listContainers = (docker: d.Docker, all: boolean) =>
  docker.ask(
    "GET",
    d.route`/containers/json?all=${all}`,
    v.array(v.looseObject({ Id: v.string(), Names: v.array(v.string()) })),
  );
const listImages = (docker: d.Docker) =>
  docker.ask(
    "GET",
    "/images/json",
    v.array(v.looseObject({ Id: v.string(), RepoTags: v.nullish(v.array(v.string()), []) })),
  );
const byId = (items: { Id: string }[]) => Object.fromEntries(items.map(({ Id, ...rest }) => [Id, rest]));

/** Salt's `docker-registries` in pillar, and its keys that end in `-docker-registries`. */
async function login(docker: d.Docker) {
  const Results: Record<string, boolean> = {};
  for (const [key, registries] of await docker.context.pillar()) {
    if (!/(^|-)docker-registries$/.test(pythonStr(key)) || !isDict(registries)) continue;
    for (const [registry, given] of registries) {
      const [user, password] = ["username", "password"].map((field) =>
        (isDict(given) ? given : dict()).get(field),
      );
      if (!user || !password)
        throw new ExecutionError(`The registry ${registry} in pillar needs a username and a password.`);
      const server = registry === "hub" ? [] : ["--", pythonStr(registry)];
      await docker.command(
        ["login", `--username=${user}`, "--password-stdin", ...server],
        pythonStr(password),
      );
      Results[pythonStr(registry)] = true;
    }
  }
  return { Results, retcode: 0 };
}

export const functions: ExecutionModule = {
  version: define("Returns the Docker daemon's versions.", {}, (docker) =>
    docker.ask("GET", "/version", d.fields),
  ),
  info: define("Returns the Docker daemon's settings and counts.", {}, (docker) =>
    docker.ask("GET", "/info", d.fields),
  ),
  login: define("Logs in to each registry that pillar lists under docker-registries.", {}, login),

  ps: define(
    "Returns the running containers by id, or with all=True every one.",
    { all: offByDefault },
    async (docker, { all }) => byId(await listContainers(docker, all)),
  ),
  list_containers: define(
    "Lists the running containers' names, or with all=True every one's.",
    { all: offByDefault },
    async (docker, { all }) =>
      (await listContainers(docker, all))
        .flatMap(({ Names }) => Names.flatMap((each) => /^\/([^/]+)$/.exec(each)?.[1] ?? []))
        .sort(),
  ),
  exists: define(
    "Returns whether a container exists.",
    { name },
    async (docker, named) => (await d.findContainer(docker, named.name)) !== undefined,
  ),
  state: define(
    "Returns whether a container is running, paused or stopped.",
    { name },
    async (docker, named) => d.stateOf(await d.inspectContainer(docker, named.name)),
  ),
  inspect_container: inspector("a container", d.findContainer),
  logs: define(
    "Returns a container's output, or its last lines.",
    { name, tail: withDefault(text, "all") },
    async (docker, named) => d.logsOf(docker, await d.inspectContainer(docker, named.name), named.tail),
  ),
  create: define(
    "Creates a container, and pulls its image if need be.",
    { image: d.imageName, name: optional(name), start: offByDefault, ...d.containerParams },
    async (docker, { image, name: given, start, ...options }) => {
      if (!(await d.findImage(docker, image))) await d.pullImage(docker, image);
      const made = await d.createContainer(docker, d.creationBody(image, options), given);
      if (start) await d.startContainer(docker, made);
      return { Id: made.Id, Name: made.Name.slice(1) };
    },
  ),
  start: transition("Starts a container, or lets a paused one go on.", "running", d.startContainer),
  stop: transition("Stops a container.", "stopped", d.stopContainer),
  restart: transition("Restarts a container.", "running", (docker, { Id }, seconds = 10) =>
    docker.send("POST", d.route`/containers/${Id}/restart?t=${seconds}`),
  ),
  signal: define("Sends a signal to a container.", { name, signal: text }, async (docker, named) => {
    const { Id } = await d.inspectContainer(docker, named.name);
    await docker.send("POST", d.route`/containers/${Id}/kill?signal=${named.signal}`);
    return true;
  }),
  rm: define(
    "Removes a container. A running one needs stop=True or force=True.",
    { name, force: offByDefault, volumes: offByDefault, stop: offByDefault, timeout },
    async (docker, named) => {
      const container = await d.inspectContainer(docker, named.name);
      if (container.State.Running && !named.force && !named.stop)
        throw new ExecutionError(`Container '${named.name}' is running. Give stop=True or force=True.`);
      await d.removeContainer(docker, container, named);
      return [container.Id];
    },
  ),

  images: define("Returns the images by id.", {}, async (docker) => byId(await listImages(docker))),
  list_tags: define("Lists the images' tags.", {}, async (docker) =>
    (await listImages(docker)).flatMap(({ RepoTags }) => RepoTags).sort(),
  ),
  inspect_image: inspector("an image", d.findImage, d.imageName),
  resolve_image_id: define(
    "Returns an image's id, or False.",
    { name: d.imageName },
    async (docker, named) => (await d.findImage(docker, named.name))?.Id ?? false,
  ),
  pull: define("Pulls an image.", { image: d.imageName }, async (docker, { image }) => ({
    Image: image,
    Id: await d.pullImage(docker, image),
  })),
  rmi: define("Removes an image.", { name: d.imageName, force: offByDefault }, async (docker, named) => {
    const records = await d.removeImage(docker, named.name, named.force);
    return {
      Layers: records.flatMap(({ Deleted }) => Deleted ?? []),
      Tags: records.flatMap(({ Untagged }) => Untagged ?? []),
    };
  }),

  networks: define("Lists the networks.", {}, (docker) => docker.ask("GET", "/networks", v.array(d.fields))),
  inspect_network: inspector("a network", d.findNetwork),
  connect_container_to_network: define(
    "Puts a container on a network.",
    { container: name, net_id: name, ...d.endpointParams },
    async (docker, named) => {
      await d.connect(docker, named.container, named.net_id, named);
      return true;
    },
  ),
  disconnect_container_from_network: define(
    "Takes a container off a network.",
    { container: name, network_id: name },
    async (docker, named) => {
      await d.disconnect(docker, named.container, named.network_id);
      return true;
    },
  ),

  volumes: define("Lists the volumes.", {}, (docker) => docker.ask("GET", "/volumes", d.fields)),
  inspect_volume: inspector("a volume", d.findVolume),
  create_volume: define(
    "Creates a volume.",
    { name, driver: optionalText, driver_opts: optional(d.pairs("=")) },
    (docker, named) => d.createVolume(docker, named.name, named.driver, named.driver_opts),
  ),
  remove_volume: define("Removes a volume, and its data.", { name }, async (docker, named) => {
    await docker.send("DELETE", d.route`/volumes/${named.name}`);
    return true;
  }),
};
