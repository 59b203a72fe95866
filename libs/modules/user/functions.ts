import { ExecutionError, type ExecutionModule, optional, query, text } from "../../execution/index.ts";
import { findGroup, findUser, listGroups, listUsers } from "../../host/system/index.ts";
import { dict } from "../../python/index.ts";
import { groupNamesOf, userInfo } from "./account.ts";
import { changeFunctions } from "./changes.ts";

export const functions: ExecutionModule = {
  ...changeFunctions,
  info: query("Returns a user's account, or an empty mapping.", { name: text }, async ({ name }) => {
    const account = await findUser(name);
    return account ? userInfo(account, await groupNamesOf(account)) : dict();
  }),
  getent: query("Returns the accounts of all users.", {}, async () => {
    const groups = await listGroups();
    return (await listUsers()).map((account) => {
      const own = groups.filter(({ gid, members }) => gid === account.gid || members.includes(account.name));
      return userInfo(account, own.map(({ name }) => name).sort());
    });
  }),
  get_uid: query(
    "Returns a user's id, or None. Without a name, that of the minion's user.",
    { user: optional(text) },
    async ({ user }) => (user === undefined ? process.geteuid?.() : (await findUser(user))?.uid) ?? null,
  ),
  list_users: query("Returns the names of all users.", {}, async () =>
    (await listUsers()).map(({ name }) => name).sort(),
  ),
  list_groups: query("Returns the names of a user's groups.", { name: text }, async ({ name }) => {
    const account = await findUser(name);
    return account ? groupNamesOf(account) : [];
  }),
  primary_group: query("Returns the name of a user's primary group.", { name: text }, async ({ name }) => {
    const account = await findUser(name);
    if (!account) throw new ExecutionError(`User '${name}' does not exist`);
    return (await findGroup(account.gid))?.name ?? account.gid;
  }),
};
