import { orderedLike } from "./ordered.ts";

/**
 * Salt's data is Python's, so Brine keeps what JavaScript would blur.
 *
 * An int is a whole `number`, or a `bigint` beyond the safe range. A float is any other `number`,
 * or a `WholeFloat` when it has no fraction. Build computed numbers with `int()` and `float()`.
 */
export type Value = null | boolean | number | bigint | WholeFloat | string | Uint8Array | Value[] | Dict;

/** An ordered mapping whose keys may be any scalar. */
export type Dict = Map<Value, Value>;

/** A float such as `2.0`, which a bare `number` could not tell from the int `2`. */
export class WholeFloat {
  readonly value: number;

  constructor(value: number) {
    this.value = value;
  }

  toString(): string {
    return floatText(this.value);
  }
}

export type Numeric = number | bigint | WholeFloat;

export function float(value: number): number | WholeFloat {
  return Number.isSafeInteger(value) ? new WholeFloat(value) : value;
}

export function int(value: bigint): number | bigint {
  const narrowed = Number(value);
  return Number.isSafeInteger(narrowed) ? narrowed : value;
}

export function isInt(value: unknown): value is number | bigint {
  return Number.isSafeInteger(value) || typeof value === "bigint";
}

export function isFloat(value: unknown): boolean {
  return value instanceof WholeFloat || (typeof value === "number" && !Number.isSafeInteger(value));
}

export function isNumeric(value: unknown): value is Numeric {
  return typeof value === "number" || typeof value === "bigint" || value instanceof WholeFloat;
}

export function isDict(value: unknown): value is Dict {
  return value instanceof Map;
}

export function toNumber(value: Numeric): number {
  return value instanceof WholeFloat ? value.value : Number(value);
}

/** A dict from literal keys; fields that are `undefined` are left out. */
export function dict(fields: Record<string, Value | undefined> = {}): Dict {
  const result: Dict = new Map();
  for (const [key, value] of Object.entries(fields)) if (value !== undefined) result.set(key, value);
  return result;
}

/** Python's `repr` of a float. */
export function floatText(value: number): string {
  if (Number.isNaN(value)) return "nan";
  if (!Number.isFinite(value)) return value > 0 ? "inf" : "-inf";
  if (value === 0) return Object.is(value, -0) ? "-0.0" : "0.0";
  const size = Math.abs(value);
  if (size >= 1e16 || size < 1e-4) return value.toExponential().replace(/e([+-])(\d)$/, "e$10$2");
  return Number.isInteger(value) ? `${value}.0` : String(value);
}

export function isTruthy(value: Value | undefined): boolean {
  if (value instanceof Map) return value.size > 0;
  if (Array.isArray(value) || value instanceof Uint8Array) return value.length > 0;
  if (isNumeric(value)) return toNumber(value) !== 0;
  return Boolean(value);
}

/** Python's `==`: `1 == 1.0 == True`, and the order of a dict doesn't count. */
export function isEqual(left: Value | undefined, right: Value | undefined): boolean {
  if (left === right) return true;
  if (Array.isArray(left)) {
    return (
      Array.isArray(right) &&
      left.length === right.length &&
      left.every((item, at) => isEqual(item, right[at]))
    );
  }
  if (left instanceof Map) {
    if (!(right instanceof Map) || left.size !== right.size) return false;
    for (const [key, item] of left) if (!right.has(key) || !isEqual(item, right.get(key))) return false;
    return true;
  }
  if (left instanceof Uint8Array) return right instanceof Uint8Array && Buffer.compare(left, right) === 0;
  const [a, b] = [asQuantity(left), asQuantity(right)];
  return a !== undefined && b !== undefined && a <= b && a >= b;
}

function asQuantity(value: Value | undefined): number | bigint | undefined {
  if (typeof value === "bigint") return value;
  if (typeof value === "boolean") return Number(value);
  return isNumeric(value) ? toNumber(value) : undefined;
}

export function deepCopy<T extends Value>(value: T): T;
export function deepCopy(value: Value): Value {
  if (typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((item) => (typeof item === "object" ? deepCopy(item) : item));
  if (!(value instanceof Map)) return value;
  const copy: Dict = orderedLike(value, new Map());
  for (const [key, item] of value) copy.set(key, deepCopy(item));
  return copy;
}

/** The name that Python gives the value's type, for error messages. */
export function typeName(value: Value): string {
  if (value === null) return "NoneType";
  if (typeof value === "boolean") return "bool";
  if (typeof value === "string") return "str";
  if (isNumeric(value)) return isFloat(value) ? "float" : "int";
  if (value instanceof Uint8Array) return "bytes";
  return Array.isArray(value) ? "list" : "dict";
}
