import { fromPlain, pythonStr } from "../python/index.ts";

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
  return typeof value === "string" ? value : pythonStr(fromPlain(value));
}
