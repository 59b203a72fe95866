import { mkdir } from "node:fs/promises";
import { ExecutionError, NotThereError } from "../../execution/index.ts";
import { destinationOf, isInside, isSameFile, probe } from "../../host/files/index.ts";
import {
  type CommandRunner,
  readSystemFile,
  runTool,
  toolFailure,
  tryTool,
  wordsByLine,
} from "../../host/system/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { isTag, splitOptions, trimSlashes, unescapeField } from "./fstab.ts";

/** For these, the device is only a label. */
const DEVICELESS = /^(tmpfs|ramfs|proc|sysfs|devtmpfs|devpts|hugetlbfs|mqueue|debugfs|securityfs|cgroup2)$/;

export interface Mount {
  readonly name: string;
  readonly device: string;
  readonly fstype: string;
  readonly opts: readonly string[];
  readonly user?: string;
}

/** The kernel's table, by mount point. Of mounts on one place, it has the topmost. */
export function activeMounts() {
  const rows = wordsByLine(readSystemFile("/proc/self/mountinfo")).map((words) => {
    const [mountid = "", parentid = "", numbers = "", root = "", name = "", opts = ""] =
      words.map(unescapeField);
    const [fstype = "", device = "", superopts = ""] = words
      .slice(words.indexOf("-", 6) + 1)
      .map(unescapeField);
    const [major = "", minor = ""] = numbers.split(":");
    const options = { opts: splitOptions([opts]), superopts: splitOptions([superopts]) };
    return [name, { mountid, parentid, major, minor, root, fstype, device, ...options }] as const;
  });
  return new Map(rows);
}

export type ActiveMount = NonNullable<ReturnType<ReturnType<typeof activeMounts>["get"]>>;

/** A path that the table has is not looked at, since a dead server's mount would hang the look. */
export function mountAt(name: string): ActiveMount | undefined {
  const mounts = activeMounts();
  return mounts.get(trimSlashes(name)) ?? mounts.get(destinationOf(name));
}

export function mountHolding(path: string): ActiveMount | undefined {
  const real = destinationOf(path);
  const holders = [...activeMounts()].filter(([name]) => name === real || isInside(real, name));
  return holders.sort(([left], [right]) => left.length - right.length).at(-1)?.[1];
}

export function isBind({ opts }: Pick<Mount, "opts">): boolean {
  return opts.includes("bind") || opts.includes("rbind");
}

/** The real path of a device that is named by a link or a tag. */
export async function devicePath(device: string, runner: CommandRunner): Promise<string | undefined> {
  if (!isTag(device)) return (await probe(device)) && destinationOf(device);
  const found = await tryTool(runner, ["findfs", device.replaceAll('"', "")]);
  return found.retcode === 0 ? destinationOf(found.stdout.trim()) : undefined;
}

/** Throws when the wanted device isn't there, so that nothing is unmounted for its sake. */
export async function holdsDevice(
  active: ActiveMount,
  wanted: Mount,
  runner: CommandRunner,
): Promise<boolean> {
  const { device } = wanted;
  if (!isBind(wanted)) {
    if (DEVICELESS.test(wanted.fstype)) return active.fstype === wanted.fstype;
    if (trimSlashes(device.replace(/^\w+#/, "")) === trimSlashes(active.device)) return true;
    if (!isTag(device) && !/^\/[^/]/.test(device)) return false;
  }
  const path = await devicePath(device, runner);
  if (!path) throw new NotThereError(`Unable to find the device ${device}.`, device);
  if (isBind(wanted)) return isSameFile(await probe(path), await probe(wanted.name));
  const block = `/sys/dev/block/${active.major}:${active.minor}`;
  const kernelName = /^DEVNAME=(.+)$/m.exec(readSystemFile(`${block}/uevent`))?.[1];
  const shown = active.device.startsWith("/") ? destinationOf(active.device) : undefined;
  return [shown, `/dev/${kernelName}`, readSystemFile(`${block}/loop/backing_file`)].includes(path);
}

export async function runAs(user: string | undefined, argv: string[], runner: CommandRunner): Promise<void> {
  const result = await runner.run({ argv, runas: user });
  if (result.retcode !== 0) throw toolFailure(argv[0] ?? "", result);
}

export async function makeMountPoint(name: string, user: string | undefined, runner: CommandRunner) {
  if (await probe(name)) return;
  await mkdir(name, { recursive: true });
  if (user) await runTool(runner, ["chown", "--", user, name]);
}

/** Without a device, it mounts what the fstab has for the place. */
export function mount(wanted: Partial<Mount> & Pick<Mount, "name">, runner: CommandRunner): Promise<void> {
  const { name, device, fstype, opts = ["defaults"], user } = wanted;
  const how = device ? ["-o", opts.join(), ...(fstype ? ["-t", fstype] : []), "--", device] : ["--"];
  return runAs(user, ["mount", ...how, name], runner);
}

export function remount(wanted: Omit<Mount, "fstype"> & { fstype?: string }, runner: CommandRunner) {
  return mount({ ...wanted, opts: ["remount", ...wanted.opts] }, runner);
}

/** The active swap areas, by path. Sizes are in KiB. */
export async function activeSwaps(runner: CommandRunner): Promise<Map<string, Dict>> {
  const argv = ["swapon", "--show=NAME,TYPE,SIZE,USED,PRIO", "--noheadings", "--raw", "--bytes"];
  const kib = (bytes = "") => String(Math.floor(Number(bytes) / 1024));
  return new Map(
    wordsByLine(await runTool(runner, argv)).map(([name = "", type, size, used, priority]) => [
      name.replaceAll("\\x20", " "),
      dict({ type, size: kib(size), used: kib(used), priority }),
    ]),
  );
}

export async function swapAt(name: string, runner: CommandRunner): Promise<Dict | undefined> {
  return (await activeSwaps(runner)).get((await devicePath(name, runner)) ?? name);
}

export async function swapOn(
  name: string,
  priority: number | undefined,
  runner: CommandRunner,
): Promise<Dict> {
  await runTool(runner, [
    "swapon",
    ...(priority === undefined ? [] : [`--priority=${priority}`]),
    "--",
    name,
  ]);
  const stats = await swapAt(name, runner);
  if (!stats) throw new ExecutionError(`Swap ${name} failed to activate`);
  return stats;
}
