import { anyValue, ExecutionError, INVALID, parameter, text, withDefault } from "../../execution/index.ts";
import {
  type Dict,
  deepCopy,
  globMatches,
  isDict,
  isTruthy,
  type MergeOptions,
  pythonStr,
  traverse,
  updateDict,
  type Value,
} from "../../python/index.ts";

export const delimiter = withDefault(
  parameter("text that is not empty", (value) => (value === "" ? INVALID : text.convert(value))),
  ":",
);

/** The parameters that follow the key in `grains.filter_by` and `pillar.filter_by`. */
export const FILTER_PARAMS = {
  merge: withDefault(anyValue, null),
  default: withDefault(anyValue, "default"),
  base: withDefault(anyValue, null),
};

/** A copy of what the path leads to, or else `fallback` itself. */
export function lookUp(data: Dict, key: Value, fallback: Value, separator: string): Value {
  const found = traverse(data, key, separator);
  return found === undefined ? fallback : deepCopy(found);
}

export function lookUpEach(data: Dict, keys: readonly Value[], fallback: Value, separator: string): Dict {
  return new Map(keys.map((key) => [pythonKey(key), lookUp(data, key, fallback, separator)]));
}

function pythonKey(key: Value): Value {
  return Array.isArray(key) || isDict(key) ? pythonStr(key) : key;
}

/** Picks the entry of `table` whose key, a glob, fits the fact. Of a list, the first member that fits wins. */
export function filterBy(
  table: Dict,
  fact: Value | undefined,
  options: { merge: Value; default: Value; base: Value },
): Value {
  let chosen: Value = null;
  for (const member of Array.isArray(fact) ? fact : fact === undefined ? [] : [fact]) {
    chosen ??= [...table].find(([key]) => globMatches(pythonStr(key), pythonStr(member)))?.[1] ?? null;
  }
  chosen ??= table.get(options.default) ?? null;
  const base = isTruthy(options.base) ? (table.get(options.base) ?? null) : null;
  if (chosen !== null && isDict(base)) {
    if (!isDict(chosen))
      throw new ExecutionError("filter_by: with a base mapping, each entry must be a mapping.");
    chosen = updateDict(deepCopy(base), chosen);
  }
  return mergeOver(chosen ?? base, options.merge);
}

/** Applies a `merge=` argument. As in Salt the chosen entry changes in place, which map files rely on. */
export function mergeOver(chosen: Value, merge: Value, options?: MergeOptions): Value {
  if (!isTruthy(merge)) return chosen;
  if (!isDict(merge)) throw new ExecutionError("filter_by: 'merge' must be a mapping.");
  if (chosen === null) return merge;
  if (!isDict(chosen))
    throw new ExecutionError("filter_by: with 'merge', the chosen entry must be a mapping.");
  return updateDict(chosen, deepCopy(merge), options);
}
