import { type Dict, int, isDict, type Value } from "./model.ts";

/**
 * Follows a path such as `site:racks:0` through dicts and lists; `undefined` when it leads nowhere.
 * In a list, a step names a key of the first dict that has it, or else an index.
 */
export function traverse(data: Value, key: Value, delimiter = ":"): Value | undefined {
  let current: Value | undefined = data;
  for (const step of stepsOf(key, delimiter)) {
    if (Array.isArray(current)) current = stepIntoList(current, step);
    else current = isDict(current) ? stepIntoDict(current, step) : undefined;
    if (current === undefined) return undefined;
  }
  return current;
}

function stepsOf(key: Value, delimiter: string): Value[] {
  if (typeof key === "string" && delimiter !== "") return key.split(delimiter);
  return Array.isArray(key) ? key : [key];
}

function stepIntoList(list: Value[], step: Value): Value | undefined {
  const key = typeof step === "string" ? (listIndexOf(step) ?? step) : step;
  for (const item of list) if (isDict(item) && item.has(key)) return item.get(key);
  return typeof key === "number" ? list.at(key) : undefined;
}

function stepIntoDict(data: Dict, step: Value): Value | undefined {
  const found = data.get(step);
  if (found !== undefined || typeof step !== "string") return found;
  const key = typedKeyOf(step);
  return key === undefined ? undefined : data.get(key);
}

const INTEGER = /^[-+]?\d+$/;

export function listIndexOf(step: string): number | undefined {
  return INTEGER.test(step) ? Number(step) : undefined;
}

/** A path is text, but YAML made the keys `80`, `on` and `1.5` something else. `undefined` for any other. */
export function typedKeyOf(step: string): Value | undefined {
  if (INTEGER.test(step)) return int(BigInt(step));
  if (/^[-+]?\d+\.\d+$/.test(step)) return Number(step);
  if (/^(true|True|TRUE|yes|Yes|YES|on|On|ON)$/.test(step)) return true;
  if (/^(false|False|FALSE|no|No|NO|off|Off|OFF)$/.test(step)) return false;
  return /^(None|null|Null|NULL|~)$/.test(step) ? null : undefined;
}
