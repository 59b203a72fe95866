import {
  type ArgumentsOf,
  ExecutionError,
  either,
  flag,
  INVALID,
  integer,
  listOf,
  mapping,
  optional,
  type Parameter,
  parameter,
  text,
} from "../../execution/index.ts";
import { isDict, type Json, pythonStr, toPlain, type Value } from "../../python/index.ts";
import { shellSplit } from "../system/index.ts";
import type { Fields } from "./engine.ts";
import { bytes, labels, pairs, refined, words } from "./values.ts";

const MAX_PORT = 65_535;

const command = refined(either(text, listOf(text)), "a command, as text or a list", (given) =>
  typeof given === "string" ? shellSplit(given) : given,
);
const name = refined(words, "text", (parts) => parts.join(","));
const joined = (inner: Parameter<Record<string, string>>, separator: string) =>
  refined(inner, inner.expects, (given) => Object.entries(given).map((pair) => pair.join(separator)));
const keySet = (keys: readonly string[]) => Object.fromEntries(keys.map((key) => [key, {}]));

/** `80` or `8000-8010`, as each of its ports. */
function portRange(written: string): number[] | undefined {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(written) ?? [];
  if (!first || Number(last) < Number(first) || Number(last) > MAX_PORT) return undefined;
  return Array.from({ length: Number(last) - Number(first) + 1 }, (_, at) => Number(first) + at);
}

/** `53/udp` and the like, as the daemon's keys. */
function portKeys(written: string): string[] | undefined {
  const [range = "", protocol = "tcp"] = written.toLowerCase().split("/");
  return /^(tcp|udp|sctp)$/.test(protocol)
    ? portRange(range)?.map((port) => `${port}/${protocol}`)
    : undefined;
}

const ports = refined(words, "ports, such as 80 or 53/udp", (given) => {
  const keys = given.map(portKeys);
  return keys.includes(undefined) ? INVALID : keySet(keys.flatMap((each) => each ?? []));
});

/** Turns the mapping form, `{80: 8080}` or `{80: {HostIp, HostPort}}`, into texts. */
function bindingTexts(value: Value): Value {
  if (!isDict(value)) return value;
  const hostOf = (host: Value) =>
    isDict(host) ? `${host.get("HostIp") ?? ""}:${host.get("HostPort") ?? ""}` : (host ?? "");
  return [...value].flatMap(([port, hosts]) => {
    const isAddress = Array.isArray(hosts) && /[.:]/.test(String(hosts[0]));
    return (isAddress ? [`${hosts[0]}:${hosts[1] ?? ""}`] : [hosts].flat().map(hostOf)).map(
      (host) => `${host}:${port}`,
    );
  });
}

const portBindings = parameter("bindings, such as 8080:80 or 127.0.0.1:53:53/udp", (value) => {
  const given = words.convert(bindingTexts(value));
  if (given === INVALID) return INVALID;
  const bindings: Record<string, Json[]> = {};
  for (const binding of given) {
    const [inner = "", outer = "", ...address] = binding.split(":").reverse();
    const [keys, hostPorts] = [portKeys(inner), outer === "" ? [] : portRange(outer)];
    if (!keys || !hostPorts || (outer !== "" && hostPorts.length !== keys.length)) return INVALID;
    const HostIp = address
      .reverse()
      .join(":")
      .replace(/^\[|\]$/g, "");
    keys.forEach((key, at) => {
      bindings[key] = [...(bindings[key] ?? []), { HostIp, HostPort: String(hostPorts[at] ?? "") }];
    });
  }
  return bindings;
});

const binds = parameter("mounts, such as /srv/data:/data:ro", (value) => {
  // A comma before anything but a path parts a mount's options.
  if (!isDict(value))
    return listOf(text).convert(typeof value === "string" ? value.split(/,\s*(?=[^,:]*:)/) : value);
  return [...value].map(([source, given]) => {
    if (!isDict(given)) return `${source}:${given}:rw`;
    return `${source}:${given.get("bind")}:${given.get("mode") ?? (given.get("ro") ? "ro" : "rw")}`;
  });
});

const plainMapping = refined(mapping, "a mapping", toPlain);

const restartPolicy = either(
  plainMapping,
  parameter("a policy, such as always or on-failure:5", (value) => {
    // YAML reads `no` as False.
    const [, Name, count = 0] =
      /^([a-z-]+)(?::(\d+))?$/.exec(value === false ? "no" : pythonStr(value)) ?? [];
    return Name ? { Name, MaximumRetryCount: Number(count) } : INVALID;
  }),
);

const ulimit = refined(text, "a limit, such as nofile=1024:4096", (written) => {
  const [, Name, soft, hard = soft] = /^(\w+)=(-?\d+)(?::(-?\d+))?$/.exec(written) ?? [];
  return Name ? { Name, Soft: Number(soft), Hard: Number(hard) } : INVALID;
});

const devices = refined(words, "devices, such as /dev/sda:/dev/xvda:r", (given) =>
  given.map((device) => {
    const [PathOnHost = "", PathInContainer = PathOnHost, CgroupPermissions = "rwm"] = device.split(":");
    return { PathOnHost, PathInContainer, CgroupPermissions };
  }),
);

const perDevice = (key: "Rate" | "Weight") =>
  commaSeparated(
    refined(text, `PATH:${key.toUpperCase()}`, (written) => {
      const [Path = "", given = ""] = written.split(":");
      const amount = bytes.convert(given);
      return amount === INVALID ? INVALID : { Path, [key]: amount };
    }),
  );

function commaSeparated(item: Parameter<Json>): Parameter<Json[]> {
  const list = listOf(either(plainMapping, item));
  return parameter(item.expects, (value) =>
    list.convert(typeof value === "string" ? value.split(/,\s*/) : value),
  );
}

/** Takes the API's keys, or those of Docker's Python library, such as `start_period`. */
const healthcheck = refined(
  mapping,
  "a mapping of Test, Interval, Timeout, Retries and StartPeriod",
  (given) =>
    Object.fromEntries(
      [...given].map(([key, value]) => {
        const field = pythonStr(key).replace(/(?:^|_)(.)/g, (_, letter) => letter.toUpperCase());
        return [field, field === "Test" && typeof value === "string" ? ["CMD-SHELL", value] : toPlain(value)];
      }),
    ),
);

/** Each argument, with its field of the container's `Config`. */
const CONFIG = {
  command: ["Cmd", command],
  entrypoint: ["Entrypoint", command],
  environment: ["Env", joined(pairs("="), "=")],
  labels: ["Labels", labels],
  ports: ["ExposedPorts", ports],
  volumes: ["Volumes", refined(words, "paths", keySet)],
  healthcheck: ["Healthcheck", healthcheck],
  hostname: ["Hostname", name],
  domainname: ["Domainname", name],
  user: ["User", text],
  working_dir: ["WorkingDir", text],
  tty: ["Tty", flag],
  stdin_open: ["OpenStdin", flag],
  network_disabled: ["NetworkDisabled", flag],
  mac_address: ["MacAddress", text],
  stop_signal: ["StopSignal", text],
  stop_timeout: ["StopTimeout", integer],
} satisfies Table;

/** And those of its `HostConfig`. */
const HOST_CONFIG = {
  binds: ["Binds", binds],
  port_bindings: ["PortBindings", portBindings],
  publish_all_ports: ["PublishAllPorts", flag],
  restart_policy: ["RestartPolicy", restartPolicy],
  links: [
    "Links",
    joined(
      pairs(":", (key) => key),
      ":",
    ),
  ],
  extra_hosts: ["ExtraHosts", joined(pairs(":"), ":")],
  ulimits: ["Ulimits", commaSeparated(ulimit)],
  devices: ["Devices", devices],
  device_cgroup_rules: ["DeviceCgroupRules", words],
  device_read_bps: ["BlkioDeviceReadBps", perDevice("Rate")],
  device_write_bps: ["BlkioDeviceWriteBps", perDevice("Rate")],
  device_read_iops: ["BlkioDeviceReadIOps", perDevice("Rate")],
  device_write_iops: ["BlkioDeviceWriteIOps", perDevice("Rate")],
  blkio_weight_device: ["BlkioWeightDevice", perDevice("Weight")],
  blkio_weight: ["BlkioWeight", integer],
  auto_remove: ["AutoRemove", flag],
  privileged: ["Privileged", flag],
  read_only: ["ReadonlyRootfs", flag],
  init: ["Init", flag],
  cap_add: ["CapAdd", words],
  cap_drop: ["CapDrop", words],
  group_add: ["GroupAdd", words],
  security_opt: ["SecurityOpt", words],
  dns: ["Dns", words],
  dns_opt: ["DnsOptions", words],
  dns_search: ["DnsSearch", words],
  volumes_from: ["VolumesFrom", words],
  volume_driver: ["VolumeDriver", text],
  tmpfs: ["Tmpfs", pairs(":", () => "")],
  sysctls: ["Sysctls", pairs("=")],
  storage_opt: ["StorageOpt", pairs("=")],
  network_mode: ["NetworkMode", text],
  ipc_mode: ["IpcMode", text],
  pid_mode: ["PidMode", text],
  uts_mode: ["UTSMode", text],
  userns_mode: ["UsernsMode", text],
  cgroupns: ["CgroupnsMode", text],
  cgroup_parent: ["CgroupParent", text],
  runtime: ["Runtime", text],
  mem_limit: ["Memory", bytes],
  mem_reservation: ["MemoryReservation", bytes],
  memswap_limit: ["MemorySwap", bytes],
  mem_swappiness: ["MemorySwappiness", integer],
  shm_size: ["ShmSize", bytes],
  oom_kill_disable: ["OomKillDisable", flag],
  oom_score_adj: ["OomScoreAdj", integer],
  pids_limit: ["PidsLimit", integer],
  cpu_shares: ["CpuShares", integer],
  cpu_period: ["CpuPeriod", integer],
  cpu_quota: ["CpuQuota", integer],
  nano_cpus: ["NanoCpus", integer],
  cpuset_cpus: ["CpusetCpus", text],
  cpuset_mems: ["CpusetMems", text],
} satisfies Table;

type Table = Record<string, [field: string, Parameter<Json>]>;

function paramsOf<T extends Table>(table: T) {
  const entries = Object.entries(table).map(([key, [, declared]]) => [key, optional(declared)]);
  return Object.fromEntries(entries) as { [Key in keyof T]: Parameter<Json | undefined> };
}

export const containerParams = {
  ...paramsOf(CONFIG),
  ...paramsOf(HOST_CONFIG),
  log_driver: optional(text),
  log_opt: optional(pairs("=")),
  /** Nothing is ever attached to a container. */
  detach: optional(flag),
};

export type ContainerOptions = ArgumentsOf<typeof containerParams>;

export const containerRules = {
  strict: false,
  aliases: {
    cmd: "command",
    cpuset: "cpuset_cpus",
    dns_option: "dns_opt",
    env: "environment",
    expose: "ports",
    interactive: "stdin_open",
    ipc: "ipc_mode",
    label: "labels",
    memory: "mem_limit",
    memory_swap: "memswap_limit",
    publish: "port_bindings",
    publish_all: "publish_all_ports",
    restart: "restart_policy",
    rm: "auto_remove",
    sysctl: "sysctls",
    security_opts: "security_opt",
    ulimit: "ulimits",
    user_ns_mode: "userns_mode",
    volume: "volumes",
    workdir: "working_dir",
  },
  lacks: Object.fromEntries(
    `host_config networking_config log_config mounts device_requests lxc_conf isolation platform kernel_memory init_path
     cpu_group cpu_count cpu_percent cpu_rt_period cpu_rt_runtime send_signal`
      .split(/\s+/)
      .map((key) => [key, null]),
  ),
};

/** What `POST /containers/create` takes. */
export function creationBody(image: string, options: ContainerOptions): Fields {
  const given: Partial<Record<string, Json>> = options;
  const fill = (table: Table): Fields =>
    Object.fromEntries(Object.entries(table).map(([key, [field]]) => [field, given[key]]));
  const [config, host] = [fill(CONFIG), fill(HOST_CONFIG)];
  if (host.PortBindings && host.PublishAllPorts)
    throw new ExecutionError("Use either port_bindings or publish_all_ports.");
  const { log_driver, log_opt } = options;
  if (log_driver || log_opt) host.LogConfig = { Type: log_driver ?? "", Config: log_opt ?? {} };
  // Salt does the same, and a container that it made must compare as equal.
  const mounted = Array.isArray(host.Binds)
    ? host.Binds.flatMap((bind) => String(bind).split(":")[1] ?? [])
    : [];
  return {
    ...config,
    Image: image,
    ExposedPorts: keySet([
      ...Object.keys(config.ExposedPorts ?? {}),
      ...Object.keys(host.PortBindings ?? {}),
    ]),
    Volumes: keySet([...Object.keys(config.Volumes ?? {}), ...mounted]),
    HostConfig: host as Json,
  };
}
