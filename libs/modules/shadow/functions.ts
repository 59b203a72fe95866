import { readFile } from "node:fs/promises";
import {
  action,
  defineFunction,
  ExecutionError,
  type ExecutionModule,
  either,
  flag,
  integer,
  oneOf,
  optional,
  query,
  withDefault,
} from "../../execution/index.ts";
import { matching } from "../../host/files/index.ts";
import { findUser, outputLines, runTool } from "../../host/system/index.ts";
import { dict } from "../../python/index.ts";
import { accountName as name } from "../common/accounts.ts";
import { AGEING, cryptHash, findShadow, storeHash } from "../common/shadow.ts";

const METHODS = { sha512: "6", sha256: "5", md5: "1" };
const MEANINGS = {
  date: "the day of the last password change",
  mindays: "the least number of days between password changes",
  maxdays: "the number of days for which a password is valid",
  warndays: "how many days before a password expires its user is warned",
  inactdays: "how many days after a password expires the account is locked",
  expire: "the day on which the account expires",
};
const days = either(integer, matching("a date such as 2030-01-31", /^\d{4}-\d\d-\d\d$/));

const ageingSetters = AGEING.map(({ argument, option }) => [
  `set_${argument}`,
  action(`Sets ${MEANINGS[argument]}; -1 is none.`, { name, [argument]: days }, async (named, context) => {
    await runTool(context, ["chage", `${option}=${named[argument]}`, "--", String(named.name)]);
    return true;
  }),
]);

function passwdOption(doc: string, option: string) {
  return action(doc, { name }, (named, context) =>
    runTool(context, ["passwd", option, "--", named.name]).then(() => true),
  );
}

export const functions: ExecutionModule = {
  ...Object.fromEntries(ageingSetters),
  info: query(
    "Returns a user's password hash and ageing fields; for an unknown user, each is empty.",
    { name },
    async (named, context) => {
      const [passwd, ...fields] = (await findShadow(named.name, context)) ?? [];
      if (passwd === undefined && (await findUser(named.name)) && process.geteuid?.() !== 0)
        throw new ExecutionError("Only root can read the shadow file.");
      const ageing = AGEING.map(({ field }, at) => [
        field,
        passwd === undefined ? "" : Number(fields[at] || -1),
      ]);
      return dict({
        name: passwd === undefined ? "" : named.name,
        passwd: passwd ?? "",
        ...Object.fromEntries(ageing),
      });
    },
  ),
  list_users: query("Returns the names in the shadow file.", {}, async () =>
    outputLines(await readFile("/etc/shadow", "utf8"))
      .map((line) => line.replace(/:.*/, ""))
      .sort(),
  ),
  default_hash: query("Returns the hash of an account without a password.", {}, () => "!"),
  gen_password: defineFunction({
    doc: "Returns a password's hash, for the shadow file. It needs openssl.",
    mode: "quick",
    params: {
      password: matching("one line of text", /^[^\n\r\0]+$/),
      crypt_salt: optional(matching("letters, digits, dots and slashes", /^(rounds=\d+\$)?[A-Za-z\d./]+$/)),
      algorithm: withDefault(oneOf("sha512", "sha256", "md5"), "sha512"),
    },
    run: ({ password, crypt_salt, algorithm }, context) =>
      cryptHash(password, { method: METHODS[algorithm], salt: crypt_salt }, context),
  }),
  set_password: action(
    "Sets a user's password hash. It always goes through chpasswd, whatever use_usermod is.",
    {
      name,
      password: matching("a hash, which holds no colon or line break", /^[^:\n\r\0]*$/),
      use_usermod: withDefault(flag, false),
    },
    (named, context) => storeHash(named.name, named.password, context).then(() => true),
  ),
  del_password: passwdOption("Empties a user's password.", "-d"),
  lock_password: passwdOption("Locks a user's password.", "-l"),
  unlock_password: passwdOption("Unlocks a user's password. It fails if none would be left.", "-u"),
};
