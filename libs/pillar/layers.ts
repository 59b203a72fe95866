import { copyKeepingAliases, type Dict, isDict, isEqual, mergeInto, type Value } from "../python/index.ts";
import { SlsError } from "../sls/index.ts";
import { isEmptyValue } from "../yaml/index.ts";
import type { PillarSettings } from "./settings.ts";

/** Stands for a key left empty until every file is merged, so that the mark survives copying and includes. */
export const BLANK: Value = new Uint8Array(0);

const MAX_VALUES = 2_000_000;
const MAX_CHARACTERS = 32 * 1024 * 1024;
const MAX_DEPTH = 250;

/** A copy of a rendered file with `BLANK` for each empty key. Aliases stay aliases, as merging shows them. */
export function withBlanks<T extends Value>(value: T, copies?: Map<Value, Value>): T;
export function withBlanks(value: Value, copies = new Map<Value, Value>()): Value {
  if (!isDict(value)) return value;
  const known = copies.get(value);
  if (known) return known;
  const copy: Dict = new Map();
  copies.set(value, copy);
  for (const [key, item] of value) {
    copy.set(key, item === null && isEmptyValue(value, key) ? BLANK : withBlanks(item, copies));
  }
  return copy;
}

/** Lays a copy of `layer` over `target`, in place. */
export function mergeLayer(target: Dict, layer: Dict, settings: PillarSettings): Dict {
  const options = { mergeLists: settings.mergeLists, isSameItem, blank: BLANK };
  return mergeInto(target, copyKeepingAliases(layer), settings.strategy, options);
}

/** Salt reads SLS files into ordered dicts, which differ when their keys come in another order. */
function isSameItem(left: Value, right: Value): boolean {
  if (isDict(left) && isDict(right)) return left.size === right.size && isSameItem([...left], [...right]);
  if (!Array.isArray(left) || !Array.isArray(right)) return isEqual(left, right);
  return left.length === right.length && left.every((item, at) => isSameItem(item, right[at] ?? null));
}

/** Plain data without blanks or aliases, within the limits. Going beyond them is blamed on `file`. */
export function finished<T extends Value>(merged: T, file: string): T;
export function finished(merged: Value, file: string): Value {
  let values = 0;
  let characters = 0;
  const visit = (value: Value, depth: number): Value => {
    if (typeof value === "string" || value instanceof Uint8Array) characters += value.length;
    if (++values > MAX_VALUES || characters > MAX_CHARACTERS || depth > MAX_DEPTH) {
      const limits = `${MAX_VALUES} values, ${MAX_CHARACTERS} characters or ${MAX_DEPTH} levels`;
      throw new SlsError(file, undefined, `the merged pillar is beyond the limit of ${limits}`);
    }
    if (Array.isArray(value)) return value.map((item) => visit(item, depth + 1));
    if (!isDict(value)) return value === BLANK ? null : value;
    const copy: Dict = new Map();
    for (const [key, item] of value) copy.set(visit(key, depth), visit(item, depth + 1));
    return copy;
  };
  return visit(merged, 0);
}
