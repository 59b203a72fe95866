import { type Dict, isDict, isEqual, type Value } from "./model.ts";
import { orderedLike } from "./ordered.ts";

export const MERGE_STRATEGIES = ["smart", "recurse", "overwrite", "aggregate", "none", "list"] as const;
export type MergeStrategy = (typeof MERGE_STRATEGIES)[number];

export interface MergeOptions {
  /** Appends the items that the earlier list lacks, instead of replacing it. */
  readonly mergeLists?: boolean;
  /** Decides whether a list has an item already; `isEqual` unless given. */
  readonly isSameItem?: (left: Value, right: Value) => boolean;
  /** Stands for a key left empty, which doesn't replace an earlier mapping or null. Compared by identity. */
  readonly blank?: Value;
}

/** Merges `later` into `target` recursively, in place. `target` then shares containers with `later`. */
export function updateDict(target: Dict, later: Dict, options: MergeOptions = {}): Dict {
  for (const [key, value] of later) {
    const earlier = target.get(key);
    if (isDict(earlier) && isDict(value)) updateDict(earlier, value, options);
    else if (options.mergeLists && Array.isArray(earlier) && Array.isArray(value)) {
      target.set(key, mergeLists(earlier, value, options.isSameItem));
    } else if (value !== options.blank || !(isDict(earlier) || earlier === null)) target.set(key, value);
  }
  return target;
}

/** A new list: `earlier`, then the items of `later` that `earlier` lacks. */
export function mergeLists(earlier: Value[], later: Value[], isSame: MergeOptions["isSameItem"] = isEqual) {
  const texts = new Set(earlier.filter((item) => typeof item === "string"));
  const isKnown = (item: Value) =>
    typeof item === "string" ? texts.has(item) : earlier.some((known) => isSame(known, item));
  return earlier.concat(later.filter((item) => !isKnown(item)));
}

/** Merges by one of Salt's strategies, in place. `target` then shares containers with `later`. */
export function mergeInto(
  target: Dict,
  later: Dict,
  strategy: MergeStrategy,
  options: MergeOptions = {},
): Dict {
  if (strategy === "smart" || strategy === "recurse") return updateDict(target, later, options);
  if (strategy === "none") return updateDict(target, later);
  for (const [key, value] of later) {
    const earlier = target.get(key);
    // Without the yamlex renderer's tags, `aggregate` combines the top level only, as `overwrite` does.
    if (strategy !== "list") target.set(key, value);
    else if (earlier !== undefined) target.set(key, [earlier, value]);
  }
  return target;
}

/** Merges by one of Salt's strategies into a new dict that shares nothing with its sources. */
export function mergeDicts(
  earlier: Dict,
  later: Dict,
  strategy: MergeStrategy = "smart",
  options: MergeOptions = {},
): Dict {
  return mergeInto(copyKeepingAliases(earlier), copyKeepingAliases(later), strategy, options);
}

/** Like Python's `deepcopy`: a container that occurs twice is one container in the copy too. */
export function copyKeepingAliases<T extends Value>(value: T, copies?: Map<Value, Value>): T;
export function copyKeepingAliases(value: Value, copies = new Map<Value, Value>()): Value {
  if (!Array.isArray(value) && !isDict(value)) return value;
  const known = copies.get(value);
  if (known) return known;
  if (Array.isArray(value)) {
    const list: Value[] = [];
    copies.set(value, list);
    for (const item of value) list.push(copyKeepingAliases(item, copies));
    return list;
  }
  const copy: Dict = orderedLike(value, new Map());
  copies.set(value, copy);
  for (const [key, item] of value) copy.set(key, copyKeepingAliases(item, copies));
  return copy;
}
