import {
  type ArgumentsOf,
  defineState,
  flag,
  integer,
  listOf,
  optional,
  type StateContext,
  type StateModule,
  type StateResult,
  withDefault,
} from "../../execution/index.ts";
import { findGroup, findUser, runTool } from "../../host/system/index.ts";
import { dict, isEqual } from "../../python/index.ts";
import { accountName, pendingComment } from "../common/accounts.ts";

const users = optional(listOf(accountName));
const params = {
  name: accountName,
  gid: optional(integer),
  system: withDefault(flag, false),
  addusers: users,
  delusers: users,
  members: users,
  non_unique: withDefault(flag, false),
};
type Named = ArgumentsOf<typeof params>;

export function gidOptions({ gid, non_unique }: Pick<Named, "gid" | "non_unique">): string[] {
  return gid === undefined ? [] : [`--gid=${gid}`, ...(non_unique ? ["--non-unique"] : [])];
}

function membershipChanges({ members, addusers = [], delusers = [] }: Named, current: string[]) {
  return {
    joining: [...new Set(members ?? addusers)].filter((user) => !current.includes(user)),
    leaving: current.filter((user) => (members ? !members.includes(user) : delusers.includes(user))),
  };
}

async function changeMembers(named: Named, current: string[], context: StateContext): Promise<void> {
  const { joining, leaving } = membershipChanges(named, current);
  for (const user of joining) await runTool(context, ["gpasswd", `--add=${user}`, "--", named.name]);
  for (const user of leaving) await runTool(context, ["gpasswd", `--delete=${user}`, "--", named.name]);
}

async function create(named: Named, context: StateContext): Promise<StateResult> {
  const { name, gid } = named;
  if (context.test) return { result: null, comment: `Group ${name} set to be added` };
  const holder = gid === undefined || named.non_unique ? undefined : await findGroup(gid);
  if (holder) {
    const comment = `Group ${name} is not present but gid ${gid} is already taken by group ${holder.name}`;
    return { result: false, comment };
  }
  await runTool(context, [
    "groupadd",
    ...gidOptions(named),
    ...(named.system ? ["--system"] : []),
    "--",
    name,
  ]);
  await changeMembers(named, [], context);
  return {
    result: true,
    comment: `New group ${name} created`,
    changes: dict({ ...(await findGroup(name)) }),
  };
}

const present = defineState({
  doc: "Keeps a group, with its id and members.",
  strict: true,
  params,
  async apply(named, context) {
    const { name, members, addusers, delusers } = named;
    if (members && (addusers || delusers)) {
      return { result: false, comment: '"members" can not be used together with "addusers" or "delusers".' };
    }
    if (addusers?.some((user) => delusers?.includes(user))) {
      return { result: false, comment: "Error. Same user(s) can not be added and deleted simultaneously" };
    }
    const group = await findGroup(name);
    const { joining, leaving } = membershipChanges(named, group?.members ?? []);
    for (const user of context.test ? [] : joining) {
      if (!(await findUser(user)))
        return { result: false, comment: `User ${user} does not exist, so it can't join ${name}` };
    }
    if (!group) return create(named, context);
    const listed = (names: string[]) => (names.length > 0 && !members ? names : undefined);
    const pending = dict({
      gid: isEqual(named.gid, group.gid) ? undefined : named.gid,
      members: joining.length + leaving.length > 0 ? members : undefined,
      addusers: listed(joining),
      delusers: listed(leaving),
    });
    if (pending.size === 0) return { result: true, comment: `Group ${name} is present and up to date` };
    const comment = pendingComment("group", pending);
    if (context.test) return { result: null, comment };
    if (pending.has("gid")) await runTool(context, ["groupmod", ...gidOptions(named), "--", name]);
    await changeMembers(named, group.members, context);
    return { result: true, comment, changes: dict({ Final: "All changes applied successfully" }) };
  },
});

const absent = defineState({
  doc: "Deletes a group.",
  strict: true,
  params: { name: accountName },
  async apply({ name }, context) {
    if (!(await findGroup(name))) return { result: true, comment: "Group not present" };
    if (context.test) return { result: null, comment: `Group ${name} is set for removal` };
    await runTool(context, ["groupdel", "--", name]);
    return { result: true, comment: `Removed group ${name}`, changes: new Map([[name, ""]]) };
  },
});

export const states: StateModule = { present, absent };
