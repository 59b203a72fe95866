import {
  defineState,
  flag,
  NotThereError,
  oneOf,
  optional,
  type StateContext,
  type StateModule,
  type StateResult,
  withDefault,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { absolutePath } from "../../host/files/index.ts";
import { tryTool } from "../../host/system/index.ts";
import { dict } from "../../python/index.ts";
import { accountName } from "../common/accounts.ts";
import {
  field,
  fstabParams,
  optionList,
  readFstab,
  removeEntry,
  setEntry,
  splitOptions,
  trimSlashes,
  zero,
} from "./fstab.ts";
import { mounted, withFstab } from "./mounted.ts";
import { devicePath, holdsDevice, mountAt, runAs, swapAt, swapOn } from "./table.ts";

const { config } = fstabParams;
const mount_by = optional(oneOf("device", "label", "uuid", "partlabel", "partuuid"));

const unmounted = defineState({
  doc: "Unmounts a mount point and, with persist, takes it out of the fstab.",
  params: {
    name: absolutePath,
    device: optional(field),
    config,
    persist: withDefault(flag, false),
    user: optional(accountName),
  },
  async apply({ name, device, config, persist, user }, context) {
    const { test } = context;
    const isMounted = async () => {
      const active = mountAt(name);
      if (!active || !device) return active !== undefined;
      const holds = (opts: string[]) => holdsDevice(active, { name, device, fstype: "", opts }, context);
      if (!(await devicePath(device, context))) return trimSlashes(device) === trimSlashes(active.device);
      return (await holds([])) || holds(["bind"]);
    };
    const changes = dict();
    while (await isMounted()) {
      if (test) return { result: null, comment: `Mount point ${name} is mounted but should not be` };
      await runAs(user, ["umount", "--", name], context);
      changes.set("umount", true);
    }
    const comment = `Target was ${changes.size > 0 ? "successfully" : "already"} unmounted`;
    if (!persist) return { result: true, comment, changes };
    if (!(await removeEntry({ name, device }, { config, test })))
      return { result: true, comment: `${comment}. fstab entry not found`, changes };
    if (test)
      return {
        result: null,
        comment: `Mount point ${name} is unmounted but needs to be purged from ${config}`,
      };
    return changed(context, `${comment}. Removed target from fstab`, changes.set("persist", "purged"));
  },
});

const swap = defineState({
  doc: "Activates a swap device or file, and lists it in the fstab.",
  params: { name: field, persist: withDefault(flag, true), config },
  strict: true,
  async apply({ name, persist, config }, context) {
    let outcome: StateResult;
    if (await swapAt(name, context)) outcome = unchanged(`Swap ${name} already active`);
    else if (context.test) outcome = { result: null, comment: `Swap ${name} is set to be activated` };
    else outcome = changed(context, `Swap ${name} activated`, await swapOn(name, undefined, context));
    if (!persist) return outcome;
    const path = (await devicePath(name, context)) ?? name;
    for (const { fstype, device } of await readFstab(config)) {
      if (fstype === "swap" && ((await devicePath(device, context)) ?? device) === path) return outcome;
    }
    const entry = { device: name, name: "none", fstype: "swap", opts: "defaults", dump: "0", pass_num: "0" };
    return withFstab(outcome, await setEntry(entry, { config, match_on: [], test: context.test }), context);
  },
});

/** The device as `mount_by` wants it written. */
async function respell(device: string, way: string | undefined, context: StateContext): Promise<string> {
  const tag = way?.toUpperCase();
  if (!tag || device.startsWith(way === "device" ? "/" : `${tag}=`)) return device;
  const path = await devicePath(device, context);
  if (path && way === "device") return path;
  const found = path && (await tryTool(context, ["blkid", "-o", "value", "-s", tag, path])).stdout.trim();
  if (!found) throw new NotThereError(`Device ${device} cannot be converted to ${way}`, device);
  return `${tag}=${found}`;
}

const fstab_present = defineState({
  doc: "Keeps an entry in the fstab. A new entry is also mounted, unless mount is False.",
  params: {
    name: field,
    fs_file: field,
    fs_vfstype: field,
    fs_mntops: optionList,
    fs_freq: zero,
    fs_passno: zero,
    mount_by,
    mount: withDefault(flag, true),
    not_change: withDefault(flag, false),
    ...fstabParams,
  },
  strict: true,
  ignores: ["fs_mount"],
  async apply(named, context) {
    const { config, fs_vfstype: fstype } = named;
    const name = trimSlashes(named.fs_file);
    const entry = {
      name,
      fstype,
      device: await respell(named.name, named.mount_by, context),
      opts: splitOptions(named.fs_mntops).join(),
      dump: `${named.fs_freq}`,
      pass_num: `${named.fs_passno}`,
    };
    const saved = await setEntry(entry, { ...named, test: context.test });
    if (saved === "present") return unchanged(`${name} entry was already in ${config}.`);
    const verb = saved === "new" ? "added" : "updated";
    if (context.test) return { result: null, comment: `${name} entry will be ${verb} in ${config}.` };
    const outcome = changed(context, `${name} entry ${verb} in ${config}.`, dict({ persist: saved }));
    if (saved !== "new" || !named.mount || fstype === "swap" || mountAt(name)) return outcome;
    const { retcode, stderr } = await tryTool(context, ["mount", "--fstab", config, "--", name]);
    const note =
      retcode === 0 ? `Mounted ${named.name} on ${name}` : `Error while mounting: ${stderr.trim()}`;
    return { ...outcome, result: retcode === 0, comment: `${outcome.comment}\n${note}` };
  },
});

const fstab_absent = defineState({
  doc: "Takes a device's entry for a mount point out of the fstab.",
  params: { name: field, fs_file: field, mount_by, config },
  strict: true,
  async apply({ name, fs_file, mount_by, config }, context) {
    const { test } = context;
    const isListed = await removeEntry({ name: fs_file }, { config, test: true });
    if (
      !isListed ||
      !(await removeEntry(
        { name: fs_file, device: await respell(name, mount_by, context) },
        { config, test },
      ))
    )
      return unchanged(`${fs_file} entry is already missing in ${config}.`);
    if (test) return { result: null, comment: `${fs_file} entry will be removed from ${config}.` };
    return changed(context, `${fs_file} entry removed from ${config}.`, dict({ persist: "removed" }));
  },
});

export const states: StateModule = { mounted, unmounted, swap, fstab_present, fstab_absent };
