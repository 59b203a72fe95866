import { type Dict, int, type Value, WholeFloat } from "./model.ts";
import { pythonStr } from "./python-text.ts";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

/** Deeper data is refused, so that no recursive walk can overflow the stack. */
export const MAX_VALUE_DEPTH = 1000;

/** Reads ordinary JavaScript data: objects become dicts, and `undefined` becomes `None`. */
export function fromPlain(data: unknown, depth = 0): Value {
  if (data === null || data === undefined) return null;
  if (typeof data === "string" || typeof data === "number" || typeof data === "boolean") return data;
  if (typeof data === "bigint") return int(data);
  if (data instanceof WholeFloat || data instanceof Uint8Array) return data;
  if (data instanceof Date) return data.toISOString();
  if (typeof data !== "object") throw new TypeError(`A ${typeof data} is not data.`);
  if (depth >= MAX_VALUE_DEPTH) {
    throw new RangeError(`The data is circular, or nested more than ${MAX_VALUE_DEPTH} levels deep.`);
  }
  if (Array.isArray(data) || data instanceof Set)
    return Array.from(data, (item) => fromPlain(item, depth + 1));
  const result: Dict = new Map();
  for (const [key, item] of data instanceof Map ? data : Object.entries(data)) {
    result.set(fromPlain(key, depth + 1), fromPlain(item, depth + 1));
  }
  return result;
}

/** Ordinary JSON data. It loses what JSON can't hold: whole floats, big integers, bytes and key types. */
export function toPlain(value: Value): Json {
  if (value instanceof WholeFloat) return value.value;
  if (typeof value === "bigint") return Number(value);
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  if (Array.isArray(value)) return value.map(toPlain);
  if (!(value instanceof Map)) return value;
  return Object.fromEntries(Array.from(value, ([key, item]) => [jsonKey(key), toPlain(item)]));
}

/** A dict key as JSON writes it. */
export function jsonKey(key: Value): string {
  return key === null || typeof key === "boolean" ? String(key) : pythonStr(key);
}
