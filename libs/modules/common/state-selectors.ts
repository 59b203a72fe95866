import { INVALID, listOf, parameter, text } from "../../execution/index.ts";
import { isDict, type Value } from "../../python/index.ts";

export const names = parameter("a list of names, or names with commas between them", (value) => {
  const items = listOf(text).convert(value);
  if (items === INVALID) return INVALID;
  const split = items.flatMap((item) => item.split(",").map((name) => name.trim()));
  return split.filter((name) => name !== "");
});

export const exclusions = parameter<Value[]>("SLS names, or a list of {id: ID} and {sls: NAME}", (value) => {
  const items = Array.isArray(value) ? value : [value];
  const selectors = items.filter(
    (item) => isDict(item) && item.size === 1 && (item.has("id") || item.has("sls")),
  );
  const files = names.convert(items.filter((item) => !selectors.includes(item)));
  return files === INVALID ? INVALID : [...files, ...selectors];
});
