import { defineState, flag, type StateModule, withDefault } from "../../execution/index.ts";
import { findGroup, findUser, toolFailure, tryTool } from "../../host/system/index.ts";
import type { Dict } from "../../python/index.ts";
import { accountName } from "../common/accounts.ts";
import { groupNamesOf } from "./account.ts";
import { present } from "./present.ts";

const absent = defineState({
  doc: "Deletes a user; with purge, the home folder too.",
  strict: true,
  params: { name: accountName, purge: withDefault(flag, false), force: withDefault(flag, false) },
  async apply({ name, purge, force }, context) {
    const account = await findUser(name);
    if (!account) return { result: true, comment: `User ${name} is not present` };
    if (context.test) return { result: null, comment: `User ${name} set for removal` };
    const groups = await groupNamesOf(account);
    const options = [...(purge ? ["--remove"] : []), ...(force ? ["--force"] : [])];
    const run = await tryTool(context, ["userdel", ...options, "--", name]);
    const complaint = toolFailure("userdel", run).message;
    if (await findUser(name))
      return { result: false, comment: `Failed to remove user ${name}: ${complaint}` };
    const changes: Dict = new Map();
    for (const group of groups) if (!(await findGroup(group))) changes.set(`${group} group`, "removed");
    changes.set(name, "removed");
    // userdel can remove the account and then fail on its home folder.
    const comment = `Removed user ${name}${run.retcode === 0 ? "" : `, but: ${complaint}`}`;
    return { result: run.retcode === 0, comment, changes };
  },
});

export const states: StateModule = { present, absent };
