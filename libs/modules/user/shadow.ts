import type { StateContext } from "../../execution/index.ts";
import {
  type ArgumentsOf,
  ExecutionError,
  flag,
  integer,
  optional,
  withDefault,
} from "../../execution/index.ts";
import { matching } from "../../host/files/index.ts";
import { runTool } from "../../host/system/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { AGEING, cryptHash, findShadow, storeHash } from "../common/shadow.ts";

export const shadowParams = {
  password: optional(matching("one line of text", /^[^\n\r\0]*$/)),
  hash_password: withDefault(flag, false),
  enforce_password: withDefault(flag, true),
  empty_password: withDefault(flag, false),
  password_lock: optional(flag),
  date: optional(integer),
  mindays: optional(integer),
  maxdays: optional(integer),
  warndays: optional(integer),
  inactdays: optional(integer),
  expire: optional(integer),
};
type Request = ArgumentsOf<typeof shadowParams> & { name: string };

export const REDACTED = "XXX-REDACTED-XXX";

interface ShadowPlan {
  /** By the state's argument names. */
  readonly pending: Dict;
  /** By the names of Salt's `shadow.info`. */
  readonly changes: Dict;
  carryOut(): Promise<void>;
}

export function checkPassword({ password, hash_password }: Request): void {
  if (!hash_password && password?.includes(":")) {
    throw new ExecutionError(
      "'password' must be a hash, which holds no colon. For plain text, set hash_password.",
    );
  }
}

export async function planShadow(request: Request, context: StateContext): Promise<ShadowPlan> {
  const ageing = AGEING.filter(({ argument }) => request[argument] !== undefined);
  const concernsHash = request.password || request.empty_password || request.password_lock !== undefined;
  const [hash = "", ...days] =
    concernsHash || ageing.length > 0 ? await readShadow(request.name, context) : [];
  const wantedHash = concernsHash ? await chooseHash(hash, request, context) : hash;
  const stale = ageing.filter((item) => request[item.argument] !== Number(days[AGEING.indexOf(item)] || -1));
  const passwd = wantedHash === hash ? undefined : REDACTED;
  const keyed = (key: "argument" | "field") =>
    dict({ passwd, ...Object.fromEntries(stale.map((item) => [item[key], request[item.argument]])) });
  return {
    pending: keyed("argument"),
    changes: keyed("field"),
    async carryOut() {
      if (passwd) await storeHash(request.name, wantedHash, context);
      // A new hash resets the day of the last change, so then every given field is set again.
      const options = (passwd ? ageing : stale).map(
        ({ option, argument }) => `${option}=${request[argument]}`,
      );
      if (options.length > 0) await runTool(context, ["chage", ...options, "--", request.name]);
    },
  };
}

async function readShadow(name: string, context: StateContext): Promise<string[]> {
  const fields = await findShadow(name, context);
  if (fields) return fields;
  throw new ExecutionError(`The shadow entry of ${name} can't be read. It takes root, and a local account.`);
}

async function chooseHash(current: string, request: Request, context: StateContext): Promise<string> {
  const { password, password_lock: lock } = request;
  const unlocked = current.replace(/^!+/, "");
  const isUnset = /^[!*]+$/.test(current);
  let hash = current;
  if (request.empty_password) hash = "";
  else if (password && (request.enforce_password || isUnset)) {
    hash = request.hash_password ? await hashOf(password, unlocked, context) : password;
  }
  if (lock) return hash.startsWith("!") ? hash : `!${hash}`;
  // Unlocking an account that has no hash would let anyone in.
  return lock === false ? hash.replace(/^!+(?=[^!])/, "") : hash;
}

/** Reuses the salt of the current hash, so that the same password gives the same hash. */
async function hashOf(password: string, current: string, context: StateContext): Promise<string> {
  const [, method, salt] = /^\$([56])\$((?:rounds=\d+\$)?[^$]+)\$/.exec(current) ?? [];
  return cryptHash(password, { method, salt }, context);
}
