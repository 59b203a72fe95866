import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import {
  type ArgumentsOf,
  type ExecutionContext,
  listOf,
  mapping,
  optional,
  text,
  withDefault,
} from "../../execution/index.ts";
import { joinLines, readLines } from "../../host/files/index.ts";
import { findGroup, findUser, writeFileAtomic } from "../../host/system/index.ts";
import { hexDigest, pythonStr } from "../../python/index.ts";
import { splitOptions } from "./fstab.ts";
import type { ActiveMount, Mount } from "./table.ts";

const names = withDefault(listOf(text), []);
export const visibilityParams = {
  extra_mount_invisible_options: names,
  extra_mount_invisible_keys: names,
  extra_mount_ignore_fs_keys: optional(mapping),
  extra_mount_translate_options: optional(mapping),
  hidden_opts: names,
};

/** They speak to mount(8), its helpers or systemd, or the kernel doesn't show them as given. */
const UNSEEN = new Set(
  `defaults auto noauto user users nouser owner group nofail _netdev nobootwait comment loop bind rbind remount
  shared rshared slave rslave private rprivate actimeo bg fg intr nointr soft retry port password pass credentials
  secret secretfile delay_connect reconnect nonempty transform_symlinks direct-io-mode backup-volfile-servers`.split(
    /\s+/,
  ),
);
/** The flags of every file system that the kernel shows, by the option that clears each. */
const CLEARED_BY = new Map(
  Object.entries({
    rw: "ro",
    suid: "nosuid",
    dev: "nodev",
    exec: "noexec",
    atime: "noatime",
    diratime: "nodiratime",
    async: "sync",
  }),
);
export const GENERIC_FLAGS = [...CLEARED_BY.values()];

/** The options that can be held against the kernel's, spelled as it shows them. */
export async function comparableOptions(
  { opts, fstype }: Mount,
  rules: ArgumentsOf<typeof visibilityParams>,
): Promise<string[]> {
  const hidden = [
    ...splitOptions(rules.hidden_opts),
    ...rules.extra_mount_invisible_options,
    ...rules.extra_mount_invisible_keys,
    ...[rules.extra_mount_ignore_fs_keys?.get(fstype) ?? (fstype === "ramfs" ? "size" : [])].flat(),
  ];
  const found: string[] = [];
  for (const given of opts) {
    const option = pythonStr(rules.extra_mount_translate_options?.get(given) ?? given);
    const [key = "", value] = option.split(/=(.*)/s);
    if (UNSEEN.has(key) || /^x-/i.test(key) || hidden.includes(key) || hidden.includes(option)) continue;
    const account = value && (key === "uid" || key === "gid") ? await accountId(key, value) : undefined;
    found.push(account === undefined ? spelled(option) : `${key}=${account}`);
  }
  return found;
}

async function accountId(key: "uid" | "gid", name: string): Promise<number | undefined> {
  return key === "uid" ? (await findUser(name))?.uid : (await findGroup(name))?.gid;
}

function spelled(option: string): string {
  const [, amount, unit = ""] = /^size=(\d+)([kmgt]?)$/i.exec(option) ?? [];
  if (amount)
    return `size=${Math.ceil(Number(amount) * 1024 ** (" kmgt".indexOf(unit.toLowerCase() || " ") - 1))}k`;
  return option.replace(/^(tcp|udp)$/, "proto=$1").replace(/^(\w*mode)=0+(?=\d)/, "$1=");
}

function shownOptions(active: ActiveMount): string[] {
  const implied = active.fstype === "tmpfs" ? ["mode=1777", "uid=0", "gid=0"] : [];
  const shown = [...active.opts, ...active.superopts].map(spelled);
  const isUnsaid = (option: string) => !shown.some((other) => other.split("=")[0] === option.split("=")[0]);
  return [...shown, ...implied.filter(isUnsaid)];
}

/** The wanted options that the kernel is sure not to have in force. */
export function contradicted(wanted: readonly string[], active: ActiveMount): string[] {
  const shown = shownOptions(active);
  return wanted.filter((option, at) => {
    const cleared = CLEARED_BY.get(option);
    const isOverruled = (later: string) => later === cleared || CLEARED_BY.get(later) === option;
    if (wanted.slice(at + 1).some(isOverruled)) return false;
    if (cleared) return shown.includes(cleared);
    const isCertain =
      GENERIC_FLAGS.includes(option) || (active.fstype === "tmpfs" && /^(mode|uid|gid)=/.test(option));
    return isCertain && !shown.includes(option);
  });
}

/**
 * The kernel leaves out or respells many options. So each mount has a record of what was asked for and what the
 * kernel showed then, and while both are unchanged there is nothing to do.
 */
function recordPath(name: string, { opts }: ExecutionContext): string {
  return join(pythonStr(opts.get("cachedir") ?? ""), "mounts", hexDigest("sha256", name));
}

export async function recordOptions(
  name: string,
  wanted: string[],
  active: ActiveMount,
  context: ExecutionContext,
) {
  const path = recordPath(name, context);
  const lines = [wanted.join(), shownOptions(active).join()];
  if (joinLines(await readLines(path)) === joinLines(lines)) return;
  await mkdir(dirname(path), { recursive: true });
  await writeFileAtomic(path, joinLines(lines));
}

/** The options to add, change or drop. */
export async function driftedOptions(
  name: string,
  wanted: string[],
  active: ActiveMount,
  context: ExecutionContext,
): Promise<string[]> {
  const [askedThen, shownThen = ""] = await readLines(recordPath(name, context));
  const asked = askedThen ? splitOptions([askedThen]) : [];
  const shown = shownOptions(active);
  const keyOf = (option: string) => option.split("=")[0];
  const withKeyOf = (option: string, options: string[]) =>
    options.filter((other) => keyOf(other) === keyOf(option));
  const isVouchedFor = (option: string) =>
    asked.includes(option) &&
    withKeyOf(option, splitOptions([shownThen])).join() === withKeyOf(option, shown).join();
  const unseen = wanted.filter(
    (option) =>
      !CLEARED_BY.has(option) &&
      !GENERIC_FLAGS.includes(option) &&
      !shown.includes(option) &&
      !isVouchedFor(option),
  );
  const dropped = asked.filter((option) => withKeyOf(option, wanted).length === 0);
  const isNewFlag = (flag: string) => shown.includes(flag) && !splitOptions([shownThen]).includes(flag);
  const strays = shownThen ? GENERIC_FLAGS.filter((flag) => isNewFlag(flag) && !wanted.includes(flag)) : [];
  return [...new Set([...contradicted(wanted, active), ...unseen, ...dropped, ...strays])].sort();
}
