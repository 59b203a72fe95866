import { commaList, INVALID, type Parameter, parameter, text } from "../../execution/index.ts";
import { isDict, pythonStr, type Value } from "../../python/index.ts";
import { matching } from "../files/index.ts";

/** The forms in which Salt's users write Docker's values. */

export const objectName = matching("a name of letters, digits, '_', '.' and '-'", /^[A-Za-z0-9][\w.-]*$/);
export const imageName = matching("an image, such as nginx:1.25", /^(?!.*\.\.)[A-Za-z0-9][\w.:/@-]*$/);
export const words = commaList(text);

/** A parameter whose converted value goes through one more step. */
export function refined<A, B>(
  inner: Parameter<A>,
  expects: string,
  refine: (value: A) => B | typeof INVALID,
): Parameter<B> {
  return parameter(expects, (value) => {
    const converted = inner.convert(value);
    return converted === INVALID ? INVALID : refine(converted);
  });
}

/** A mapping, or a list of mappings and of texts such as `key=value`. A lone key gets `bare`, where there is one. */
export function pairs(separator: string, bare?: (key: string) => string): Parameter<Record<string, string>> {
  return parameter(`a mapping, or a list of key${separator}value`, (value) => {
    const entries: [string, string][] = [];
    const items: Value[] =
      typeof value === "string" ? value.split(",").map((item) => item.trim()) : [value].flat();
    for (const item of items) {
      if (isDict(item)) {
        for (const [key, each] of item) entries.push([pythonStr(key), each === null ? "" : pythonStr(each)]);
        continue;
      }
      const [key = "", ...rest] = pythonStr(item).split(separator);
      const given = rest.length > 0 ? rest.join(separator) : bare?.(key);
      if (given === undefined) return INVALID;
      entries.push([key, given]);
    }
    return Object.fromEntries(entries);
  });
}

export const labels = pairs("=", () => "");

export const bytes = refined(text, "a size, such as 512m", (written) => {
  const [, amount, unit = ""] = /^(-?\d+(?:\.\d+)?)([kmgt]?)b?$/i.exec(written) ?? [];
  return amount ? Math.floor(Number(amount) * 1024 ** "bkmgt".indexOf(unit.toLowerCase())) : INVALID;
});

/** The daemon shows an unset field as null, or as its type's empty value, and not always in the same way. */
export function isUnset(value: unknown): boolean {
  return typeof value === "object" && value !== null ? Object.keys(value).length === 0 : !value;
}
