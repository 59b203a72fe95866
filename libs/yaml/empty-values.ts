import type { Dict, Value } from "../python/index.ts";

const emptyKeys = new WeakMap<Dict, Set<Value>>();

/** Whether the key was left empty (`key:`), rather than set to `null` or `~`. */
export function isEmptyValue(dict: Dict, key: Value): boolean {
  return dict.get(key) === null && emptyKeys.get(dict)?.has(key) === true;
}

export function markEmptyValue(dict: Dict, key: Value): void {
  emptyKeys.set(dict, (emptyKeys.get(dict) ?? new Set<Value>()).add(key));
}

/** A deep copy that remembers which keys were left empty. */
export function copyWithEmptyValues(value: Value): Value {
  if (Array.isArray(value)) return value.map(copyWithEmptyValues);
  if (!(value instanceof Map)) return value;
  const copy: Dict = new Map();
  for (const [key, item] of value) copy.set(key, copyWithEmptyValues(item));
  const empty = emptyKeys.get(value);
  if (empty) emptyKeys.set(copy, new Set(empty));
  return copy;
}
