import { type Dict, isNumeric, toNumber, type Value } from "./model.ts";

/** Python's order for dict keys, or `undefined` for two that it can't compare. */
export function compareKeys(left: Value, right: Value): number | undefined {
  if (typeof left === "string" && typeof right === "string") return compareCodePoints(left, right);
  if (left instanceof Uint8Array && right instanceof Uint8Array) return Buffer.compare(left, right);
  const [a, b] = [magnitude(left), magnitude(right)];
  if (a === undefined || b === undefined) return undefined;
  return a < b ? -1 : Number(a > b);
}

/** A dict's entries by key, or `undefined` where Python's `sorted` would refuse the mixture of keys. */
export function sortedEntries(dict: Dict): [Value, Value][] | undefined {
  const entries = [...dict];
  const first = entries[0]?.[0] ?? null;
  if (entries.some(([key], at) => at > 0 && compareKeys(first, key) === undefined)) return undefined;
  return entries.sort(([left], [right]) => compareKeys(left, right) ?? 0);
}

function magnitude(value: Value): number | bigint | undefined {
  if (typeof value === "boolean") return Number(value);
  if (!isNumeric(value)) return undefined;
  return typeof value === "bigint" ? value : toNumber(value);
}

/** JavaScript's own order is by UTF-16 unit, which puts emoji before the end of the basic plane. */
function compareCodePoints(left: string, right: string): number {
  let at = 0;
  while (at < left.length && left.charCodeAt(at) === right.charCodeAt(at)) at++;
  return (left.codePointAt(at) ?? -1) - (right.codePointAt(at) ?? -1);
}
