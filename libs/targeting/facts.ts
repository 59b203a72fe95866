/** A plain object, or a `Map` whose keys may be any scalar. */
export type FactSet = object;

/** What is known of a minion. Leave out a fact set that is unknown: `{}` means known to be empty. */
export interface MinionFacts {
  readonly id: string;
  readonly grains?: FactSet | null | undefined;
  readonly pillar?: FactSet | null | undefined;
}

export function isMapping(value: unknown): value is FactSet {
  if (value instanceof Map) return true;
  if (typeof value !== "object" || value === null) return false;
  if (value.constructor === Object) return true;
  const prototype = Object.getPrototypeOf(value);
  // The second test also admits plain objects of another realm.
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** The value under a key, or `undefined`. */
export function lookUp(mapping: FactSet, key: unknown): unknown {
  if (mapping instanceof Map) return mapping.get(key);
  if (typeof key !== "string") return undefined;
  const value = (mapping as Record<string, unknown>)[key];
  // All else that an object inherits is a function, and `hasOwn` on every look-up is slow.
  const mayBeInherited = typeof value === "function" || key === "__proto__";
  return mayBeInherited && !Object.hasOwn(mapping, key) ? undefined : value;
}

export function entriesOf(mapping: FactSet): [unknown, unknown][] {
  return mapping instanceof Map ? [...mapping] : Object.entries(mapping);
}

export function isEmptyMapping(mapping: FactSet): boolean {
  if (mapping instanceof Map) return mapping.size === 0;
  for (const _ in mapping) return false;
  return true;
}

/** The text that a pattern is compared with: Python's `str`. */
export function factText(value: unknown): string {
  return typeof value === "string" ? value : literal(value);
}

function literal(value: unknown): string {
  if (typeof value === "number") return numberText(value);
  if (typeof value === "boolean") return value ? "True" : "False";
  if (value === null || value === undefined) return "None";
  if (typeof value === "string") return stringLiteral(value);
  if (value instanceof Uint8Array) return `b${stringLiteral(Buffer.from(value).toString("latin1"))}`;
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (!isMapping(value)) return String(value);
  const pairs = entriesOf(value).map((pair) => pair.map(literal).join(": "));
  return `{${pairs.join(", ")}}`;
}

function numberText(value: number): string {
  if (Number.isSafeInteger(value)) return String(value);
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "inf").toLowerCase();
  if (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e16) return String(value);
  return value.toExponential().replace(/(?<=e[+-])\d$/, "0$&");
}

function stringLiteral(text: string): string {
  const doubleQuoted = JSON.stringify(text);
  if (text.includes("'") && !text.includes('"')) return doubleQuoted;
  return `'${doubleQuoted.slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;
}
