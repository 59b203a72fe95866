import {
  action,
  type ExecutionContext,
  type ExecutionModule,
  flag,
  integer,
  optional,
  query,
  text,
  withDefault,
} from "../../execution/index.ts";
import { findGroup, listGroups, runTool } from "../../host/system/index.ts";
import { dict } from "../../python/index.ts";
import { accountNames, accountName as name } from "../common/accounts.ts";
import { gidOptions } from "./states.ts";

const off = withDefault(flag, false);

async function change(
  tool: string,
  options: string[],
  group: string,
  context: ExecutionContext,
): Promise<true> {
  await runTool(context, [tool, ...options, "--", group]);
  return true;
}

export const functions: ExecutionModule = {
  info: query("Returns a group's id and members, or an empty mapping.", { name: text }, async (named) =>
    dict({ ...(await findGroup(named.name)) }),
  ),
  getent: query("Returns all groups.", {}, async () =>
    (await listGroups()).map((entry) => dict({ ...entry })),
  ),
  add: action(
    "Adds a group.",
    { name, gid: optional(integer), system: off, non_unique: off },
    (named, context) =>
      change("groupadd", [...gidOptions(named), ...(named.system ? ["--system"] : [])], named.name, context),
  ),
  delete: action("Deletes a group.", { name }, (named, context) =>
    change("groupdel", [], named.name, context),
  ),
  chgid: action("Changes a group's id.", { name, gid: integer, non_unique: off }, (named, context) =>
    change("groupmod", gidOptions(named), named.name, context),
  ),
  adduser: action("Adds a user to a group.", { name, username: name }, (named, context) =>
    change("gpasswd", [`--add=${named.username}`], named.name, context),
  ),
  deluser: action(
    "Takes a user out of a group, if the user is in it.",
    { name, username: name },
    async (named, context) =>
      (await findGroup(named.name))?.members.includes(named.username) === false ||
      change("gpasswd", [`--delete=${named.username}`], named.name, context),
  ),
  members: action("Replaces a group's members.", { name, members_list: accountNames }, (named, context) =>
    change("gpasswd", [`--members=${named.members_list.join()}`], named.name, context),
  ),
};
