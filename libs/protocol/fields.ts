import * as v from "valibot";
import { type Dict, isDict, type Value } from "../python/index.ts";
import { entriesFromWire, valueFromWire } from "./codec.ts";
import { namesField } from "./plain-fields.ts";

export * from "./plain-fields.ts";

/** Field types that events and requests share. */

export const valueField: v.GenericSchema<unknown, Value> = v.pipe(
  v.unknown(),
  v.transform((data) => valueFromWire(data)),
);

export const dictField: v.GenericSchema<unknown, Dict> = v.pipe(
  valueField,
  v.check((value) => isDict(value), "Expected a mapping"),
  v.transform((value) => value as Dict),
);

/** A `Map` from any text to items of one schema. */
export function mapField<T>(item: v.GenericSchema<unknown, T>): v.GenericSchema<unknown, Map<string, T>> {
  return v.pipe(
    v.unknown(),
    v.transform(entriesFromWire),
    v.array(v.tuple([v.string(), item]), "Expected a mapping"),
    v.transform((entries) => new Map(entries)),
  );
}

export const bytesField = v.custom<Uint8Array>((data) => data instanceof Uint8Array, "Expected bytes");
/** Milliseconds since 1970. */
export const timeField = v.pipe(v.number(), v.minValue(0), v.maxValue(Date.UTC(9999, 0)));
export const secondsField = v.pipe(v.number(), v.minValue(0), v.maxValue(366 * 86_400));
export const int32Field = v.pipe(v.number(), v.integer(), v.minValue(-(2 ** 31)), v.maxValue(2 ** 31 - 1));
export const noteField = v.pipe(v.string(), v.maxLength(4096));

/** The names that the site's modules in the roots claim, and a digest of its grains' code if there is any. */
export const siteSummaryField = v.object({
  modules: namesField,
  grains: v.optional(v.string()),
  hasStates: v.optional(v.boolean()),
});

export const NAME_RULE =
  "1 to 255 printable characters, with no slash, comma or white space, and not . or ..";

/** Whether text may be a minion's id or an operator's name. */
export function isValidName(name: string): boolean {
  if (name === "." || name === "..") return false;
  // The second pattern takes a millisecond to compile, and few names need it.
  return /^[\w.-]{1,255}$/.test(name) || /^[^\p{C}\p{Z}/\\,]{1,255}$/u.test(name);
}

export const nameField = v.pipe(v.string(), v.check(isValidName, `A name is ${NAME_RULE}`));

/** Validates data from the wire or a file. The error names the field but not its value, which may be secret. */
export function validate<T>(schema: v.GenericSchema<unknown, T>, data: unknown): T {
  const result = v.safeParse(schema, data, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const problem = issue.message.replace(/^Invalid \w+: /, "").replace(/ but received .*/s, "");
  throw new TypeError(`${v.getDotPath(issue) ?? "the whole"}: ${problem}`);
}

/** Who started this process through sudo, if anyone. */
export function sudoUserIn({
  SUDO_USER = "",
}: Readonly<Record<string, string | undefined>>): string | undefined {
  return isValidName(SUDO_USER) ? SUDO_USER : undefined;
}
