import { action, type ExecutionModule } from "../../execution/index.ts";
import { absolutePath, singleLine } from "../../host/files/index.ts";
import { operand, optionalText } from "../../host/programs/index.ts";
import { dict } from "../../python/index.ts";
import { HtpasswdEntry, hashOptions } from "../common/htpasswd.ts";

const entry = { pwfile: absolutePath, user: operand };
const withPassword = { ...entry, password: singleLine, opts: hashOptions, runas: optionalText };

export const functions: ExecutionModule = {
  useradd: action(
    "Sets a user's password in an htpasswd file, which it makes if need be.",
    withPassword,
    async (named, context) => {
      const said = await new HtpasswdEntry(context, named).set(named.password, named.opts);
      return dict({ retcode: 0, stdout: "", stderr: said.join("\n") });
    },
  ),
  userdel: action(
    "Removes a user from an htpasswd file.",
    { ...entry, runas: optionalText },
    (named, context) => new HtpasswdEntry(context, named).remove(),
  ),
  verify: action(
    "Returns whether a user has this password in an htpasswd file.",
    withPassword,
    (named, context) => new HtpasswdEntry(context, named).hasPassword(named.password),
  ),
};
