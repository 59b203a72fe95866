import { existsSync } from "node:fs";
import { lchown, mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import {
  type ArgumentsOf,
  defineState,
  ExecutionError,
  either,
  flag,
  integer,
  listOf,
  optional,
  type StateContext,
  type StateResult,
  withDefault,
} from "../../execution/index.ts";
import { matching } from "../../host/files/index.ts";
import {
  type CommandRunner,
  findGroup,
  findUser,
  listGroups,
  runTool,
  type User,
} from "../../host/system/index.ts";
import { type Dict, dict, isEqual } from "../../python/index.ts";
import { accountName, accountNames, pendingComment } from "../common/accounts.ts";
import { describeUser, GECOS_FIELDS, gecosOf } from "./account.ts";
import { checkPassword, planShadow, REDACTED, shadowParams } from "./shadow.ts";

const on = withDefault(flag, true);
const off = withDefault(flag, false);
const path = optional(matching("an absolute path", /^(\/[^:\n]*)?$/));
const gecosField = optional(matching("text without a comma or a colon", /^[^,:\n]*$/));

/** Those of `user.add`, in Salt's positional order. */
export const accountParams = {
  name: accountName,
  uid: optional(integer),
  gid: optional(either(integer, accountName)),
  groups: optional(accountNames),
  home: path,
  shell: path,
  unique: on,
  system: off,
  fullname: gecosField,
  roomnumber: gecosField,
  workphone: gecosField,
  homephone: gecosField,
  other: optional(matching("text without a colon", /^[^:\n]*$/)),
  createhome: on,
  nologinit: off,
  usergroup: optional(flag),
};

const params = {
  ...accountParams,
  optional_groups: optional(listOf(accountName)),
  remove_groups: on,
  allow_uid_change: off,
  allow_gid_change: off,
  ...shadowParams,
};
type Named = ArgumentsOf<typeof params>;

export const present = defineState({
  doc: "Keeps a user, with groups, home folder, shell and password.",
  strict: true,
  ignores: ["loginclass", "win_homedrive", "win_profile", "win_logonscript", "win_description"],
  params,
  async apply(named, context) {
    checkPassword(named);
    const required = named.groups ?? [];
    const missing = await absentGroups(required);
    // In test mode, an earlier state may be about to add them.
    if (missing.length > 0 && !context.test) {
      return { result: false, comment: `The following group(s) are not present: ${missing.join(",")}` };
    }
    const skipped = await absentGroups(named.optional_groups ?? []);
    const extra = named.optional_groups?.filter((group) => !skipped.includes(group)) ?? [];
    const groups =
      named.groups || extra.length > 0 ? [...new Set([...required, ...extra])].sort() : undefined;
    const user = await findUser(named.name);
    if (user) return update(user, { ...named, groups }, context);
    if (context.test) return { result: null, comment: `User ${named.name} set to be added` };
    return create({ ...named, groups }, context);
  },
});

async function absentGroups(names: string[]): Promise<string[]> {
  const found = await Promise.all(names.map((name) => findGroup(name)));
  return names.filter((_, at) => !found[at]);
}

/** `--key=value` for each value that is given, and `--key` for each that is true. */
function toOptions(values: Record<string, string | number | boolean | undefined>): string[] {
  return Object.entries(values)
    .filter(([, value]) => value !== undefined && value !== false)
    .map(([key, value]) => (value === true ? `--${key}` : `--${key}=${value}`));
}

export function wantedGecos(named: Partial<Named>, user?: User): string {
  const current = gecosOf(user);
  return GECOS_FIELDS.map((field, at) => named[field] ?? current[at])
    .join()
    .replace(/,+$/, "");
}

async function reread(name: string): Promise<User> {
  const user = await findUser(name);
  if (!user)
    throw new ExecutionError(`User ${name} can't be looked up after the change. Check nsswitch.conf.`);
  return user;
}

export async function addAccount(
  named: ArgumentsOf<typeof accountParams>,
  context: CommandRunner,
): Promise<void> {
  const { name, usergroup, createhome } = named;
  // useradd refuses to make a user's own group when one of that name exists.
  const gid = named.gid ?? (usergroup !== false && (await findGroup(name)) ? name : undefined);
  const options = toOptions({
    uid: named.uid,
    gid,
    "user-group": gid === undefined && usergroup,
    "no-user-group": gid === undefined && usergroup === false,
    groups: named.groups?.join() || undefined,
    "home-dir": named.home || undefined,
    "create-home": createhome,
    "no-create-home": !createhome,
    shell: named.shell || undefined,
    comment: wantedGecos(named) || undefined,
    "non-unique": !named.unique && named.uid !== undefined,
    system: named.system,
    "no-log-init": named.nologinit,
  });
  await runTool(context, ["useradd", ...options, "--", name]);
}

async function create(named: Named, context: StateContext): Promise<StateResult> {
  const { name, createhome } = named;
  await addAccount(named, context);
  const changes = await describeUser(await reread(name));
  if (!createhome) changes.set("home", "");
  const shadow = await planShadow(named, context);
  await shadow.carryOut();
  for (const [key, value] of shadow.pending) {
    if (key === "passwd") changes.set("password", named.empty_password ? "" : REDACTED);
    else changes.set(key, value);
  }
  return { result: true, comment: `New user ${name} created`, changes };
}

/** The supplementary groups that the user should have, or `undefined` when they are right. */
async function regrouping(
  user: User,
  named: Named,
  primaryGid: number | undefined,
): Promise<string[] | undefined> {
  if (!named.groups) return undefined;
  const all = await listGroups();
  const current = all.filter(({ members }) => members.includes(user.name)).map(({ name }) => name);
  const primary = all.find(({ gid }) => gid === primaryGid)?.name;
  // Being listed in the primary group, or in the user's own, is neither asked for nor taken away.
  const kept = current.filter((name) => !named.remove_groups || name === primary || name === user.name);
  const wanted = [...new Set([...named.groups.filter((name) => name !== primary), ...kept])].sort();
  return isEqual(wanted, [...new Set(current)].sort()) ? undefined : wanted;
}

async function planAccount(user: User, named: Named) {
  const ifNew = <T>(wanted: T | undefined, current: T) => (wanted === current ? undefined : wanted);
  const group = named.gid ?? (named.usergroup && (await findGroup(user.name)) ? user.name : user.gid);
  const primaryGid = typeof group === "number" ? group : (await findGroup(group))?.gid;
  return {
    uid: ifNew(named.uid, user.uid),
    gid: primaryGid === user.gid ? undefined : group,
    groups: await regrouping(user, named, primaryGid),
    home: ifNew(named.home || undefined, user.home),
    shell: ifNew(named.shell || undefined, user.shell),
  };
}

function forbidden(
  kind: "uid" | "gid",
  from: number,
  to: string | number | undefined,
  allowed: boolean,
): string[] {
  if (to === undefined || allowed) return [];
  return [
    `Changing ${kind} (${from} -> ${to}) not permitted, set allow_${kind}_change to True to force this change. ` +
      "Note that this will not change file ownership.",
  ];
}

async function update(user: User, named: Named, context: StateContext): Promise<StateResult> {
  const account = await planAccount(user, named);
  const refusals = [
    ...forbidden("uid", user.uid, account.uid, named.allow_uid_change),
    ...forbidden("gid", user.gid, account.gid, named.allow_gid_change),
  ];
  if (refusals.length > 0) return { result: false, comment: refusals.join("\n") };
  const home = account.home ?? user.home;
  // Debian gives that path to accounts that must have no home.
  const homeDoesNotExist =
    named.createhome && home !== "/nonexistent" && !existsSync(home) ? home : undefined;
  const gecos = gecosOf(user);
  const details = GECOS_FIELDS.filter((field, at) => (named[field] ?? gecos[at]) !== gecos[at]);
  const shadow = await planShadow(named, context);
  const pending: Dict = new Map([...dict({ ...account, homeDoesNotExist }), ...shadow.pending]);
  for (const field of details) pending.set(field, named[field] ?? "");
  if (pending.size === 0) return { result: true, comment: `User ${user.name} is present and up to date` };
  if (context.test) return { result: null, comment: pendingComment("user", pending) };

  const before = await describeUser(user);
  const options = toOptions({
    ...account,
    groups: account.groups?.join(),
    comment: details.length > 0 ? wantedGecos(named, user) : undefined,
    "non-unique": !named.unique && account.uid !== undefined,
  });
  if (options.length > 0) await runTool(context, ["usermod", ...options, "--", user.name]);
  await shadow.carryOut();
  const updated = await reread(user.name);
  const after = [...(await describeUser(updated))].filter(([key, value]) => !isEqual(value, before.get(key)));
  const changes: Dict = new Map([...after, ...shadow.changes]);
  if (homeDoesNotExist) {
    await mkdir(dirname(home), { recursive: true, mode: 0o755 });
    await mkdir(home, 0o755);
    await lchown(home, updated.uid, updated.gid);
    changes.set("home", home);
  }
  return { result: true, comment: `Updated user ${user.name}`, changes };
}
