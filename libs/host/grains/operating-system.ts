import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { hostname, machine, release, type, version } from "node:os";
import { basename } from "node:path";
import { readSystemFile, which } from "../system/index.ts";
import { distributionGrains, parseOsRelease } from "./distributions.ts";

const DEBIAN_ARCHITECTURES: Record<string, string> = {
  x64: "amd64",
  ia32: "i386",
  arm: "armhf",
  ppc64: "ppc64el",
};
const INIT_PROGRAMS = ["supervisord", "dumb-init", "tini", "runit", "upstart"];

export function operatingSystemGrains() {
  const osRelease = parseOsRelease(
    readSystemFile("/etc/os-release") || readSystemFile("/usr/lib/os-release"),
  );
  const distribution = distributionGrains(osRelease, readSystemFile("/etc/centos-release"));
  const debianArchitecture = DEBIAN_ARCHITECTURES[process.arch] ?? process.arch;
  const hasZfs = existsSync("/sys/module/zfs") && which("zpool") !== undefined;
  return {
    ...distribution,
    lsb_distrib_id: osRelease.NAME,
    lsb_distrib_release: distribution.osrelease,
    lsb_distrib_codename: distribution.oscodename,
    osarch: distribution.os_family === "Debian" ? debianArchitecture : machine(),
    cpuarch: machine(),
    kernel: type(),
    kernelrelease: release(),
    kernelversion: version(),
    kernelparams: kernelParameters(),
    nodename: hostname(),
    init: initSystem(),
    machine_id: readSystemFile("/etc/machine-id") || readSystemFile("/var/lib/dbus/machine-id") || undefined,
    selinux: selinux(),
    systemd: systemd(),
    transactional: which("transactional-update") !== undefined,
    zfs_support: hasZfs,
    zfs_feature_flags: hasZfs,
    ps: "ps -efHww",
  };
}

function kernelParameters(): [string, string | null][] {
  const parameters = readSystemFile("/proc/cmdline").matchAll(/([^\s=]+)(?:=("[^"]*"|\S*))?/g);
  return Array.from(parameters, ([, name = "", value]) => [name, value?.replaceAll('"', "") ?? null]);
}

function initSystem(): string {
  if (existsSync("/run/systemd/system")) return "systemd";
  const words = readSystemFile("/proc/1/cmdline")
    .split(/[\0 ]/)
    .map((word) => basename(word));
  return (
    INIT_PROGRAMS.find((program) => words.includes(program)) ?? (words[0] === "init" ? "sysvinit" : "unknown")
  );
}

/** No file tells its features, so this is the one grain that takes a program. */
function systemd() {
  const program = ["/usr/lib/systemd/systemd", "/lib/systemd/systemd"].find((path) => existsSync(path));
  if (!program) return undefined;
  const { stdout } = spawnSync(program, ["--version"], { encoding: "utf8", timeout: 5000, env: {} });
  const [, version, features] = /^systemd (\S+).*\n(.*)/.exec(stdout ?? "") ?? [];
  return version ? { version, features } : undefined;
}

function selinux() {
  const enforce = readSystemFile("/sys/fs/selinux/enforce");
  if (enforce) return { enabled: true, enforced: enforce === "1" ? "Enforcing" : "Permissive" };
  return existsSync("/usr/sbin/selinuxenabled") ? { enabled: false, enforced: "Disabled" } : undefined;
}
