import { randomBytes } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** A stand-in for the Docker daemon, after the Engine API's reference. `/pull` serves the stand-in `docker` command. */
export function fakeDaemon() {
  const [containers, networks, volumes] = [[], [], []];
  const images = new Map<string, string>();
  const registry = new Map([["web:1", "sha256:1"]]);
  const newId = () => randomBytes(32).toString("hex");
  const find = (list, key) =>
    list.find(({ Name, Id }) => [key, `/${key}`].includes(Name) || Id?.startsWith(key));
  const drop = (list, item) => void list.splice(list.indexOf(item), 1);
  const onNetwork = (name) =>
    containers.filter((each) => each.NetworkSettings.Networks[name] && each.State.Running);

  function create({ HostConfig, ...Config }, name) {
    const Id = newId();
    const Name = `/${name || `made_up_${Id.slice(0, 6)}`}`;
    const Links = HostConfig.Links?.map((link) => `/${link.replace(":", `:${Name}/`)}`) ?? null;
    containers.push({
      Id,
      Name,
      Image: images.get(Config.Image),
      State: { Running: false, Paused: false },
      Config: { Hostname: Id.slice(0, 12), ...Config, Env: [...(Config.Env ?? []), "PATH=/bin"] },
      HostConfig: { NetworkMode: "default", ShmSize: 67108864, OomKillDisable: false, ...HostConfig, Links },
      NetworkSettings: { Networks: { bridge: {} } },
    });
    return { Id };
  }

  function onContainer(method, container, verb, search) {
    if (method === "DELETE") return container.State.Running ? 409 : drop(containers, container);
    if (verb === "rename") container.Name = `/${search.get("name")}`;
    if (verb === "kill") container.signal = search.get("signal");
    if (verb === "stop" || verb === "wait") container.State.Running = false;
    if (verb === "start") {
      container.State.Running = container.Config.Cmd?.[0] !== "false";
      container.HostConfig.OomKillDisable = null;
    }
    if (verb === "logs") return Buffer.from("\x01\0\0\0\0\0\0\x03hi\n\x02\0\0\0\0\0\0\x02no");
    return verb === "wait" ? { StatusCode: container.Config.Cmd?.[0] === "false" ? 1 : 0 } : container;
  }

  function onNet(method, network, verb, body) {
    const members = onNetwork(network.Name);
    if (method === "DELETE") return members.length > 0 ? 403 : drop(networks, network);
    if (!verb)
      return {
        ...network,
        Containers: Object.fromEntries(members.map(({ Id, Name }) => [Id, { Name: Name.slice(1) }])),
      };
    const { Id, NetworkSettings } = find(containers, body.Container);
    if (verb === "disconnect") delete NetworkSettings.Networks[network.Name];
    else
      NetworkSettings.Networks[network.Name] = {
        ...body.EndpointConfig,
        Aliases: [...(body.EndpointConfig.Aliases ?? []), Id.slice(0, 12)],
      };
  }

  function answer(method, { pathname, searchParams }, body) {
    const [, kind, key, verb] = pathname.split("/").map(decodeURIComponent);
    if (kind === "pull") return registry.has(key) ? void images.set(key, registry.get(key)) : 404;
    if (kind === "images" && method === "DELETE") return images.delete(key) ? [{ Untagged: key }] : 404;
    if (kind === "images") return images.has(key) ? { Id: images.get(key) } : 404;
    if (kind === "containers" && key === "create") return create(body, searchParams.get("name"));
    const list = { containers, networks, volumes }[kind];
    if (key === "create") {
      const Config = body.IPAM?.Config?.map((pool) => ({ Gateway: "10.0.0.1", ...pool }));
      list.push(
        kind === "volumes"
          ? { Driver: "local", ...body, Options: body.DriverOpts }
          : { Id: newId(), Driver: "bridge", ...body, IPAM: { ...body.IPAM, Config } },
      );
      return list.at(-1);
    }
    const found = find(list, key);
    if (!found) return 404;
    if (kind === "volumes") return method === "DELETE" ? drop(list, found) : found;
    return kind === "containers"
      ? onContainer(method, found, verb, searchParams)
      : onNet(method, found, verb, body);
  }

  networks.push({ Id: newId(), Name: "bridge", IPAM: {} });
  const server = createServer(async (request, response) => {
    const result = answer(
      request.method,
      new URL(request.url, "http://docker"),
      JSON.parse((await text(request)) || "{}"),
    );
    if (typeof result === "number") response.writeHead(result).end('{"message": "refused"}');
    else
      response.writeHead(result ? 200 : 204).end(Buffer.isBuffer(result) ? result : JSON.stringify(result));
  });
  return { server, containers, registry, container: (name: string) => find(containers, name) };
}
