import { ExecutionError, optional, type StateModule } from "../../execution/index.ts";
import { absolutePath, readLines, singleLine } from "../../host/files/index.ts";
import { offByDefault, operand, optionalText } from "../../host/programs/index.ts";
import { HtpasswdEntry, hashOptions } from "../common/htpasswd.ts";
import { definePlannedState } from "../common/planned-state.ts";

const params = { name: operand, htpasswd_file: absolutePath, runas: optionalText };

async function isListed(user: string, file: string): Promise<boolean> {
  return (await readLines(file)).some((line) => line.startsWith(`${user}:`));
}

const user_exists = definePlannedState({
  doc: "Keeps a user in an htpasswd file. With update=True it also corrects the password, and with force=True it sets it at each run.",
  params: {
    ...params,
    password: optional(singleLine),
    options: hashOptions,
    force: offByDefault,
    update: offByDefault,
  },
  async plan({ name: user, htpasswd_file: pwfile, runas, password, options, force, update }, context) {
    const entry = new HtpasswdEntry(context, { pwfile, user, runas });
    const isKept = !force && (await isListed(user, pwfile));
    if (isKept && !update) return "User already known";
    if (password === undefined) throw new ExecutionError(`Give a password for ${user}.`);
    if (isKept && (await entry.hasPassword(password))) return "User already known";
    return {
      due: `User '${user}' is set to be added to htpasswd file`,
      done: `The password of user '${user}' has been set`,
      changes: new Map([[user, true]]),
      unconfirmable: force,
      run: () => entry.set(password, options),
    };
  },
});

const user_absent = definePlannedState({
  doc: "Keeps a user out of an htpasswd file.",
  params,
  async plan({ name: user, htpasswd_file: pwfile, runas }, context) {
    if (!(await isListed(user, pwfile))) return "User already not in file";
    return {
      due: `User '${user}' is set to be removed from htpasswd file`,
      done: `User '${user}' has been removed from htpasswd file`,
      changes: new Map([[user, true]]),
      run: () => new HtpasswdEntry(context, { pwfile, user, runas }).remove(),
    };
  },
});

export const states: StateModule = { user_exists, user_absent };
