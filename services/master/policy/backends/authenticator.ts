import * as v from "valibot";
import { RuleError } from "../../../../libs/access/index.ts";
import { validate } from "../../../../libs/protocol/index.ts";
import { toPlain, type Value } from "../../../../libs/python/index.ts";

export interface Account {
  /** The name as the backend itself writes it. */
  readonly user: string;
  readonly groups: string[];
}

/** Gives `undefined` for a wrong name or password, and rejects when it can't tell. */
export type PasswordCheck = (name: string, password: string) => Promise<Account | undefined>;

/** A number, even if it was quoted. */
export const wholeNumber = v.pipe(
  v.union([v.number(), v.pipe(v.string(), v.digits(), v.transform(Number))]),
  v.safeInteger(),
);

/** Validates a backend's settings. `prefix` is what stands before a setting's name in an error. */
export function readSettings<Settings>(
  schema: v.GenericSchema<unknown, Settings>,
  given: Iterable<readonly [string, Value]>,
  prefix: string,
): Settings {
  const present = Array.from(given).filter(([, value]) => value !== null);
  try {
    return validate(schema, Object.fromEntries(present.map(([key, value]) => [key, toPlain(value)])));
  } catch (cause) {
    throw new RuleError(`${prefix}${(cause as Error).message}.`, { cause });
  }
}
