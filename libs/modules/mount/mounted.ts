import {
  type ArgumentsOf,
  defineState,
  ExecutionError,
  flag,
  listOf,
  NotThereError,
  optional,
  type StateContext,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { absolutePath, compilePattern, limitingTime, probe } from "../../host/files/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { accountName } from "../common/accounts.ts";
import {
  type FstabOutcome,
  field,
  fstabParams,
  optionList,
  setEntry,
  splitOptions,
  trimSlashes,
  unescapeField,
  zero,
} from "./fstab.ts";
import {
  comparableOptions,
  contradicted,
  driftedOptions,
  GENERIC_FLAGS,
  recordOptions,
  visibilityParams,
} from "./options.ts";
import {
  type ActiveMount,
  holdsDevice,
  isBind,
  type Mount,
  makeMountPoint,
  mount,
  mountAt,
  mountHolding,
  remount,
  runAs,
} from "./table.ts";

const params = {
  name: absolutePath,
  device: field,
  fstype: field,
  mkmnt: withDefault(flag, false),
  opts: optionList,
  dump: zero,
  pass_num: zero,
  persist: withDefault(flag, true),
  mount: withDefault(flag, true),
  user: optional(accountName),
  device_name_regex: withDefault(listOf(text), []),
  bind_mount_copy_active_opts: withDefault(flag, true),
  ...fstabParams,
  ...visibilityParams,
};
type Wanted = ArgumentsOf<typeof params>;

function tidy(named: Wanted): Wanted {
  return {
    ...named,
    name: trimSlashes(named.name),
    device: unescapeField(named.device),
    opts: splitOptions(named.opts),
  };
}

export const mounted = defineState({
  doc: "Mounts a device with the given options, and lists it in the fstab. A watched change remounts it.",
  params,
  async apply(named, context) {
    const wanted = tidy(named);
    const outcome = wanted.mount ? await bringUp(wanted, context) : await prepareOnly(wanted, context);
    if (!wanted.persist || outcome.result === false) return outcome;
    const entry = {
      ...wanted,
      opts: wanted.opts.join(),
      dump: `${wanted.dump}`,
      pass_num: `${wanted.pass_num}`,
    };
    return withFstab(outcome, await setEntry(entry, { ...wanted, test: context.test }), context);
  },
  async react(named, context) {
    const wanted = tidy(named);
    if (!wanted.mount) return unchanged(`${wanted.name} not mounted`);
    if (!context.test) await renew(wanted, context);
    return changed(
      context,
      `${wanted.name} ${context.test ? "would be " : ""}remounted`,
      dict({ remount: true }),
    );
  },
});

/** Adds what became of the fstab to the outcome of mounting. */
export function withFstab(outcome: StateResult, saved: FstabOutcome, { test }: StateContext): StateResult {
  const saying = (sentence: string) => `${outcome.comment}. ${sentence}`;
  if (saved === "present") return { ...outcome, comment: saying("Entry already exists in the fstab.") };
  if (test) {
    const due = saved === "new" ? "It needs to be written to the fstab." : "Its fstab entry must be updated.";
    return { result: null, comment: saying(due) };
  }
  return {
    result: true,
    comment: saying(saved === "new" ? "Added new entry to the fstab." : "Updated the entry in the fstab."),
    changes: new Map([...(outcome.changes ?? []), ["persist", saved === "new" ? "new" : "update"]]),
  };
}

async function prepareOnly({ name, mkmnt, user }: Wanted, context: StateContext): Promise<StateResult> {
  if (mountAt(name)) return unchanged("Target was already mounted");
  if (await probe(name)) return unchanged(`${name} not mounted`);
  if (!mkmnt) return unchanged(`${name} not present and not mounted`);
  if (context.test) return { result: null, comment: `${name} would be created, but not mounted` };
  await makeMountPoint(name, user, context);
  return changed(context, `${name} was created, not mounted`, dict({ mkmnt: true }));
}

async function bringUp(wanted: Wanted, context: StateContext): Promise<StateResult> {
  const { name, device } = wanted;
  const options = await comparableOptions(wanted, wanted);
  const changes: Dict = new Map();
  const active = mountAt(name);
  const isRightDevice = active && (isExcused(active, wanted) || (await holdsDevice(active, wanted, context)));
  if (isRightDevice) {
    const drifted = (await driftedOptions(name, options, active, context)).join();
    if (drifted && context.test)
      return { result: null, comment: `Remount would be forced because options (${drifted}) changed` };
    if (drifted)
      changes.set("umount", `Forced ${await renew(wanted, context)} because options (${drifted}) changed`);
  } else if (active) {
    if (context.test)
      return {
        result: null,
        comment: `An umount would have been forced because devices do not match.  Watched: ${device}`,
      };
    await runAs(wanted.user, ["umount", "--", name], context);
    changes.set(
      "umount",
      `Forced unmount because devices don't match. Wanted: ${device}, current: ${active.device}`,
    );
  } else {
    const exists = await probe(name);
    if (!exists && !wanted.mkmnt)
      throw new NotThereError("Mount directory is not present. Set mkmnt: True to make it.");
    if (context.test)
      return { result: null, comment: `${name} would be ${exists ? "" : "created and "}mounted` };
    await makeMountPoint(name, wanted.user, context);
  }
  try {
    if (!isRightDevice) await mount(wanted, context);
    if (!isRightDevice && mountAt(name)) changes.set("mount", true);
    await confirm(name, options, context);
  } catch (error) {
    if (!(error instanceof ExecutionError)) throw error;
    return { result: false, comment: error.message, changes };
  }
  return {
    result: true,
    changes,
    comment: `Target was ${changes.has("mount") ? "successfully" : "already"} mounted`,
  };
}

/** mount(8) can exit with 0 and do less, as with `nofail`, or an option that a remount can't change. */
async function confirm(name: string, options: string[], context: StateContext): Promise<void> {
  const active = mountAt(name);
  if (!active) throw new ExecutionError(`mount reported no error, but nothing is mounted on ${name}.`);
  const refused = contradicted(options, active).join();
  if (refused)
    throw new ExecutionError(
      `${name} is mounted, but without the options ${refused}. Unmount it, and run this again.`,
    );
  if (!context.test) await recordOptions(name, options, active, context);
}

function isExcused({ device }: ActiveMount, { device_name_regex: patterns }: Wanted): boolean {
  return limitingTime(() => patterns.some((pattern) => compilePattern(pattern, {}, "y").test(device)));
}

/** Brings the options into force, and says how. Network and FUSE file systems ignore a remount. */
async function renew(wanted: Wanted, context: StateContext): Promise<string> {
  if (/^(nfs|cvfs|fuse|glusterfs)/.test(wanted.fstype)) {
    await runAs(wanted.user, ["umount", "--", wanted.name], context);
    await mount(wanted, context);
    return "unmount and mount";
  }
  await remount({ ...wanted, opts: [...inheritedFlags(wanted), ...wanted.opts] }, context);
  return "remount";
}

/** A bind mount starts with the flags of its source, and a remount would drop them. */
function inheritedFlags(wanted: Mount & Pick<Wanted, "bind_mount_copy_active_opts">): string[] {
  if (!isBind(wanted) || !wanted.bind_mount_copy_active_opts) return [];
  return mountHolding(wanted.device)?.opts.filter((option) => GENERIC_FLAGS.includes(option)) ?? [];
}
