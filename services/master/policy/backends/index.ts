import { RuleError } from "../../../../libs/access/index.ts";
import type { MasterConfig } from "../../../../libs/config/index.ts";
import type { Backend } from "../../../../libs/protocol/index.ts";
import { pythonStr, type Value } from "../../../../libs/python/index.ts";
import type { PasswordCheck } from "./authenticator.ts";
import { fileCheck } from "./file.ts";
import { ldapCheck } from "./ldap.ts";
import { pamCheck } from "./pam.ts";

export interface Authenticator {
  readonly backend: Backend;
  readonly check: PasswordCheck;
}

/** `options` are the backend's `^` keys in `external_auth`. Throws a `RuleError` for a bad setting. */
export function authenticatorFor(
  backend: Backend,
  options: ReadonlyMap<string, Value>,
  { opts, configDir }: MasterConfig,
): Authenticator {
  if (backend === "file") return { backend, check: fileCheck(options, configDir) };
  const prefix = `auth.${backend}.`;
  const [stray] = options.keys();
  if (stray !== undefined)
    throw new RuleError(
      `external_auth (${backend}): ^${stray} means nothing here. Its settings are the ${prefix}* keys.`,
    );
  const settings = Array.from(opts).flatMap(([key, value]): [string, Value][] =>
    pythonStr(key).startsWith(prefix) ? [[pythonStr(key).slice(prefix.length), value]] : [],
  );
  return { backend, check: backend === "pam" ? pamCheck(settings) : ldapCheck(settings) };
}
