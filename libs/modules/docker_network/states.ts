import {
  type ArgumentsOf,
  bindArguments,
  flag,
  listOf,
  NotThereError,
  optional,
  type StateModule,
  withDefault,
} from "../../execution/index.ts";
import * as d from "../../host/docker/index.ts";
import { mergedMapping, optionalText } from "../../host/programs/index.ts";
import { type Dict, dict, fromPlain } from "../../python/index.ts";
import { translationParams } from "../common/docker.ts";
import { definePlannedState } from "../common/planned-state.ts";

const poolParams = {
  subnet: optionalText,
  iprange: optionalText,
  gateway: optionalText,
  aux_addresses: optional(d.pairs("=")),
};
const pool = d.refined(
  mergedMapping,
  "a mapping of subnet, iprange, gateway and aux_addresses",
  (given) => bindArguments({ params: poolParams }, [], given).named,
);

const params = {
  name: d.objectName,
  driver: optionalText,
  options: optional(d.pairs("=")),
  labels: optional(d.labels),
  internal: optional(flag),
  attachable: optional(flag),
  enable_ipv6: optional(flag),
  ipam_driver: optionalText,
  ipam_opts: optional(d.pairs("=")),
  ipam_pools: optional(listOf(pool)),
  ...poolParams,
  containers: optional(d.words),
  reconnect: withDefault(flag, true),
  /** Names are always kept unique. */
  check_duplicate: optional(flag),
  ...translationParams,
};

function creationBody(named: ArgumentsOf<typeof params>) {
  const pools = named.ipam_pools ?? (named.subnet ? [named] : undefined);
  const Config = pools?.map((each) => ({
    Subnet: each.subnet,
    IPRange: each.iprange,
    Gateway: each.gateway,
    AuxiliaryAddresses: each.aux_addresses,
  }));
  return {
    Name: named.name,
    Driver: named.driver,
    Options: named.options,
    Labels: named.labels,
    Internal: named.internal,
    Attachable: named.attachable,
    EnableIPv6: named.enable_ipv6,
    IPAM: { Driver: named.ipam_driver ?? "default", Options: named.ipam_opts, Config },
  };
}

/** Whether all that is given is so. What is left out, the daemon chooses. */
function agrees(wanted: unknown, found: unknown): boolean {
  if (wanted === undefined) return true;
  if (typeof wanted !== "object" || wanted === null) return wanted === (found ?? false);
  if (Array.isArray(wanted))
    return wanted.every((item) => Array.isArray(found) && found.some((each) => agrees(item, each)));
  return Object.entries(wanted).every(([key, value]) => agrees(value, Reflect.get(Object(found), key)));
}

/** Each running container on a network, with how it is on it. */
async function membersOf(docker: d.Docker, network: d.Network): Promise<Map<string, d.Endpoint | undefined>> {
  const members = new Map<string, d.Endpoint | undefined>();
  for (const { Name } of Object.values(network.Containers)) {
    const container = await d.findContainer(docker, Name);
    if (container) members.set(Name, d.endpointsOf(container).get(network.Name));
  }
  return members;
}

async function removeNetwork(docker: d.Docker, network: d.Network, members: Iterable<string>): Promise<void> {
  for (const member of members) await d.disconnect(docker, member, network.Name);
  await docker.send("DELETE", d.route`/networks/${network.Id}`);
}

const present = definePlannedState({
  doc: "Makes sure that a Docker network exists as given. One that differs is made anew, and its containers reconnected.",
  params,
  strict: false,
  aliases: {
    driver_opt: "options",
    driver_opts: "options",
    ipv6: "enable_ipv6",
    ip_range: "iprange",
    aux_address: "aux_addresses",
  },
  lacks: { ipam: null, ingress: null, scope: null },
  async plan(named, context) {
    const { name, containers, reconnect } = named;
    const docker = await d.Docker.open(context);
    const found = await d.findNetwork(docker, name);
    const body = creationBody(named);
    const drift: Dict = new Map();
    for (const [field, value] of Object.entries(found ? body : {}))
      if (!agrees(value, found?.[field]))
        drift.set(field, dict({ old: fromPlain(found?.[field]), new: fromPlain(value) }));
    const isNew = !found || drift.size > 0;
    const members = found ? await membersOf(docker, found) : new Map<string, undefined>();
    const wanted = containers ?? (isNew && !reconnect ? [] : [...members.keys()]);
    const joining: string[] = [];
    for (const each of wanted) {
      const container = await d.findContainer(docker, each);
      if (!container) throw new NotThereError(`Container '${each}' does not exist`);
      if (isNew || !d.endpointsOf(container).has(name)) joining.push(each);
    }
    const leaving = [...members.keys()].filter((each) => !wanted.includes(each));
    if (!isNew && joining.length + leaving.length === 0)
      return `Network '${name}' already exists, and is configured as specified`;
    const some = (names: string[]) => (names.length > 0 ? names : undefined);
    const deed = !found ? "created" : isNew ? "recreated with new config" : "given other containers";
    return {
      due: `Network '${name}' would be ${deed}`,
      done: `Network '${name}' was ${deed}`,
      changes: dict({
        ...(isNew && (found ? { recreated: true, [name]: drift } : { created: true })),
        connected: some(joining.filter((each) => !members.has(each))),
        reconnected: some(joining.filter((each) => members.has(each))),
        disconnected: some(leaving),
      }),
      async run() {
        if (found && isNew) await removeNetwork(docker, found, members.keys());
        else for (const each of leaving) await d.disconnect(docker, each, name);
        if (isNew)
          await docker.send("POST", "/networks/create", { ...(body as d.Fields), CheckDuplicate: true });
        for (const each of joining) await d.connect(docker, each, name, members.get(each));
      },
    };
  },
});

const absent = definePlannedState({
  doc: "Makes sure that a Docker network doesn't exist. Its containers are disconnected first.",
  params: { name: d.objectName },
  async plan({ name }, context) {
    const docker = await d.Docker.open(context);
    const found = await d.findNetwork(docker, name);
    if (!found) return `Network '${name}' already absent`;
    const members = [...(await membersOf(docker, found)).keys()];
    return {
      due: `Network '${name}' will be removed`,
      done: `Removed network '${name}'`,
      changes: dict({ disconnected: members.length > 0 ? members : undefined, removed: true }),
      run: () => removeNetwork(docker, found, members),
    };
  },
});

export const states: StateModule = { present, absent };
