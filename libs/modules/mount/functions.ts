import {
  action,
  ExecutionError,
  type ExecutionModule,
  flag,
  integer,
  optional,
  query,
  withDefault,
} from "../../execution/index.ts";
import { absolutePath } from "../../host/files/index.ts";
import { outputLines, runTool, tryTool } from "../../host/system/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { accountName } from "../common/accounts.ts";
import {
  field,
  fstabParams,
  optionList,
  readFstab,
  removeEntry,
  setEntry,
  splitOptions,
  zero,
} from "./fstab.ts";
import {
  activeMounts,
  activeSwaps,
  makeMountPoint,
  mount,
  mountAt,
  remount,
  runAs,
  swapAt,
  swapOn,
} from "./table.ts";

const off = withDefault(flag, false);
const { config, match_on } = fstabParams;
const user = optional(accountName);
const mounting = { mkmnt: off, fstype: optional(field), opts: optionList, user };

export const functions: ExecutionModule = {
  active: query(
    "Describes each mount, by its mount point. With extended, it adds the kernel's numbers and the disk's UUID and label.",
    { extended: off },
    async ({ extended }, context) => {
      const disks = extended ? (await tryTool(context, ["blkid"])).stdout : "";
      const tagOf = (device: string, tag: string) => {
        const line = outputLines(disks).find((found) => found.startsWith(`${device}:`)) ?? "";
        return new RegExp(` ${tag}="([^"]*)"`).exec(line)?.[1] ?? null;
      };
      return new Map(
        Array.from(activeMounts(), ([name, active]) => {
          const { device, fstype, opts, superopts } = active;
          const tags = {
            device_uuid: tagOf(device, "UUID")?.toLowerCase() ?? null,
            device_label: tagOf(device, "LABEL"),
          };
          const brief = { device, fstype, opts: [...new Set([...opts, ...superopts.slice(1)])] };
          return [name, dict({ ...(extended ? { ...active, ...tags } : brief), alt_device: device })];
        }),
      );
    },
  ),
  is_mounted: query(
    "Tells whether something is mounted on a path.",
    { name: absolutePath },
    ({ name }) => mountAt(name) !== undefined,
  ),
  fstab: query("Gives the entries of the fstab, by mount point.", { config }, async (named) => {
    const entries: Dict = new Map();
    for (const { name, device, fstype, opts, dump, pass_num } of await readFstab(named.config)) {
      let key = name;
      while (entries.has(key)) key += "_";
      entries.set(key, dict({ device, fstype, opts: splitOptions([opts]), dump, pass: pass_num }));
    }
    return entries;
  }),
  set_fstab: action(
    "Adds or updates an entry of the fstab, and answers new, change or present.",
    {
      name: field,
      device: field,
      fstype: field,
      opts: optionList,
      dump: zero,
      pass_num: zero,
      config,
      test: off,
      match_on,
      not_change: off,
    },
    (named) =>
      setEntry(
        {
          ...named,
          opts: splitOptions(named.opts).join(),
          dump: `${named.dump}`,
          pass_num: `${named.pass_num}`,
        },
        named,
      ),
  ),
  rm_fstab: action(
    "Takes an entry out of the fstab.",
    { name: field, device: optional(field), config },
    async (named) => {
      await removeEntry(named, { ...named, test: false });
      return true;
    },
  ),
  mount: action(
    "Mounts a device or, without one, what the fstab has for the mount point.",
    { name: absolutePath, device: optional(field), ...mounting },
    async (named, context) => {
      if (named.mkmnt) await makeMountPoint(named.name, named.user, context);
      await mount(named, context);
      return true;
    },
  ),
  remount: action(
    "Remounts a device with the given options, or mounts it if it isn't mounted.",
    { name: absolutePath, device: field, ...mounting },
    async (named, context) => {
      const isMounted = mountAt(named.name);
      if (!isMounted && named.mkmnt) await makeMountPoint(named.name, named.user, context);
      await (isMounted ? remount : mount)(named, context);
      return true;
    },
  ),
  umount: action(
    "Unmounts a mount point.",
    { name: absolutePath, device: optional(field), user },
    async (named, context) => {
      if (!mountAt(named.name)) throw new ExecutionError(`${named.name} does not have anything mounted`);
      await runAs(named.user, ["umount", "--", named.device ?? named.name], context);
      return true;
    },
  ),
  swaps: query("Describes the active swap areas, with sizes in KiB.", {}, (_, context) =>
    activeSwaps(context),
  ),
  swapon: action(
    "Activates a swap area.",
    { name: field, priority: optional(integer) },
    async ({ name, priority }, context) => {
      const stats = await swapAt(name, context);
      return dict({ stats: stats ?? (await swapOn(name, priority, context)), new: !stats });
    },
  ),
  swapoff: action(
    "Deactivates a swap area. Gives None when it wasn't active.",
    { name: field },
    async ({ name }, context) => {
      if (!(await swapAt(name, context))) return null;
      await runTool(context, ["swapoff", "--", name]);
      return true;
    },
  ),
};
