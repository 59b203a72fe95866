import {
  flag,
  INVALID,
  optional,
  type Parameter,
  parameter,
  text,
  withDefault,
} from "../../execution/index.ts";
import { type Dict, isDict, isTruthy, type Value } from "../../python/index.ts";
import { matching } from "../files/index.ts";

export const offByDefault = withDefault(flag, false);

/** Formulas write an empty value for a setting that they leave alone. */
export const optionalText: Parameter<string | undefined> = optional(
  parameter("text", (value) => (value === "" || value === false ? undefined : text.convert(value))),
);

/** A list that may be left out, or given as any empty value. */
export function emptyByDefault<T>(list: Parameter<T[]>): Parameter<T[]> {
  const convert = (value: Value) => (isTruthy(value) ? list.convert(value) : []);
  return { expects: list.expects, fallback: { value: [], shown: null }, convert };
}

/** A word for a command line, where it must not be read as an option. */
export const operand = matching("a name that doesn't begin with a dash", /^[^-\0][^\0]*$/);

/** States write a mapping as a list of one-key mappings too. */
export const mergedMapping: Parameter<Dict> = parameter("a mapping, or a list of mappings", (value) => {
  const parts = [value].flat();
  return parts.every(isDict) ? new Map(parts.flatMap((part) => [...part])) : INVALID;
});
