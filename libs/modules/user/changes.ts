import {
  action,
  type ExecutionContext,
  ExecutionError,
  type ExecutionModule,
  either,
  flag,
  integer,
  withDefault,
} from "../../execution/index.ts";
import { matching } from "../../host/files/index.ts";
import { findUser, runTool } from "../../host/system/index.ts";
import { accountNames, accountName as name } from "../common/accounts.ts";
import { GECOS_FIELDS } from "./account.ts";
import { accountParams, addAccount, wantedGecos } from "./present.ts";

const off = withDefault(flag, false);
const path = matching("an absolute path", /^\/[^:\n]*$/);

async function usermod(user: string, options: (string | false)[], context: ExecutionContext): Promise<true> {
  await runTool(context, ["usermod", ...options.filter((option) => option !== false), "--", user]);
  return true;
}

const gecosSetters = GECOS_FIELDS.map((field) => [
  `ch${field}`,
  action(
    `Sets the '${field}' part of a user's comment.`,
    { name, [field]: { ...accountParams[field], fallback: undefined } },
    async (named, context) => {
      const user = await findUser(String(named.name));
      if (!user) throw new ExecutionError(`User '${named.name}' does not exist`);
      return usermod(user.name, [`--comment=${wantedGecos({ [field]: named[field] ?? "" }, user)}`], context);
    },
  ),
]);

/** Each returns True, or fails with the tool's complaint. */
export const changeFunctions: ExecutionModule = {
  ...Object.fromEntries(gecosSetters),
  add: action("Adds a user.", accountParams, (named, context) => addAccount(named, context).then(() => true)),
  delete: action(
    "Deletes a user; with remove=True, the home folder too.",
    { name, remove: off, force: off },
    async (named, context) => {
      const options = [...(named.remove ? ["--remove"] : []), ...(named.force ? ["--force"] : [])];
      await runTool(context, ["userdel", ...options, "--", named.name]);
      return true;
    },
  ),
  rename: action("Renames a user.", { name, new_name: name }, (named, context) =>
    usermod(named.name, [`--login=${named.new_name}`], context),
  ),
  chuid: action("Changes a user's id.", { name, uid: integer }, (named, context) =>
    usermod(named.name, [`--uid=${named.uid}`], context),
  ),
  chgid: action("Changes a user's primary group.", { name, gid: either(integer, name) }, (named, context) =>
    usermod(named.name, [`--gid=${named.gid}`], context),
  ),
  chshell: action("Changes a user's shell.", { name, shell: path }, (named, context) =>
    usermod(named.name, [`--shell=${named.shell}`], context),
  ),
  chhome: action(
    "Changes a user's home folder; with persist=True, its content moves along.",
    { name, home: path, persist: off },
    (named, context) =>
      usermod(named.name, [`--home=${named.home}`, named.persist && "--move-home"], context),
  ),
  chgroups: action(
    "Sets a user's supplementary groups; with append=True, adds to them.",
    { name, groups: accountNames, append: off },
    (named, context) =>
      usermod(named.name, [`--groups=${named.groups.join()}`, named.append && "--append"], context),
  ),
};
