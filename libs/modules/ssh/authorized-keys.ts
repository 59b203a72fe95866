import { action, type ExecutionModule, listOf, optional, text, withDefault } from "../../execution/index.ts";
import { splitLines } from "../../host/files/index.ts";
import { findUser } from "../../host/system/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { accountName as user } from "../common/accounts.ts";
import { applyAsFunction } from "../common/apply-state.ts";
import { keyFilePath, readKeyFile } from "../common/key-file.ts";
import { parseKeyLine } from "../common/key-line.ts";
import { fingerprintOf } from "./known-hosts.ts";

const config = withDefault(text, ".ssh/authorized_keys");

export const authorizedKeyFunctions: ExecutionModule = {
  auth_keys: action(
    "Returns a user's authorized keys, each with its type, comment, options and fingerprint.",
    { user, config, fingerprint_hash_type: optional(text) },
    async (named) => {
      const account = await findUser(named.user);
      const lines = account ? splitLines(await readKeyFile(keyFilePath(named.config, account), account)) : [];
      const found: Dict = new Map();
      for (const { key, type, comment, options } of lines.flatMap((line) => parseKeyLine(line) ?? [])) {
        const fingerprint = fingerprintOf(key, named.fingerprint_hash_type);
        found.set(
          key,
          dict({
            enc: type,
            comment,
            options: options.match(/(?:"(?:\\.|[^"\\])*"|[^,"])+/g) ?? [],
            fingerprint,
          }),
        );
      }
      return found;
    },
  ),
  set_auth_key: action(
    "Authorizes a key for a user. Returns 'new', 'replace' or 'no change'.",
    {
      user,
      key: text,
      enc: optional(text),
      comment: optional(text),
      options: optional(listOf(text)),
      config,
    },
    async ({ key, ...rest }, context) => {
      const state = await context.catalog.findState("ssh_auth", "present");
      const [outcome] =
        (await applyAsFunction(state, { name: key, ...rest }, context)).changes?.values() ?? [];
      if (!outcome) return "no change";
      return outcome === "New" ? "new" : "replace";
    },
  ),
  rm_auth_key: action(
    "Removes one of a user's authorized keys. Returns 'Key removed' or 'Key not present'.",
    { user, key: text, config },
    async ({ key, ...rest }, context) => {
      const state = await context.catalog.findState("ssh_auth", "absent");
      return (await applyAsFunction(state, { name: key, ...rest }, context)).comment;
    },
  ),
};
