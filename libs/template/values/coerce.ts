import { isInt, isNumeric, type Numeric, toNumber } from "../../python/index.ts";
import { fail, refuse } from "../errors.ts";
import { spendOnItems, spendOnText } from "../limits.ts";
import {
  Collection,
  DictView,
  defined,
  Generator,
  type Item,
  ItemSet,
  kindOf,
  type Mapping,
  OMITTED,
  Range,
  Tuple,
  usable,
} from "./item.ts";

const SURROGATE = /[\ud800-\udfff]/;

export function wrongType(item: Item, wanted: string): never {
  return refuse(`needs ${wanted}, not '${kindOf(defined(item))}'`);
}

export function asText(item: Item): string {
  return typeof item === "string" ? item : wrongType(item, "a string");
}

export function asMapping(item: Item): Mapping {
  return item instanceof Map ? item : wrongType(item, "a dict");
}

export function asBytes(item: Item): Buffer {
  return item instanceof Uint8Array ? Buffer.from(item) : Buffer.from(asText(item));
}

/** In Python a bool is a number too. */
export function numeric(item: Item): Numeric | undefined {
  if (typeof item === "boolean") return Number(item);
  return isNumeric(item) ? item : undefined;
}

export function asNumeric(item: Item): Numeric {
  return numeric(item) ?? wrongType(item, "a number");
}

export function asNumber(item: Item): number {
  return toNumber(asNumeric(item));
}

export function asInteger(item: Item): number {
  return isInt(item) || typeof item === "boolean" ? Number(item) : wrongType(item, "an integer");
}

/** Text indexed by code point, as Python's is. */
export function characters(text: string): string | string[] {
  spendOnText(text.length);
  if (!SURROGATE.test(text)) return text;
  spendOnItems(text.length);
  return Array.from(text);
}

/** The members of a list, tuple or range. */
export function sequenceOf(item: Item): readonly Item[] | undefined {
  if (Array.isArray(item)) return item;
  return item instanceof Tuple || item instanceof Range ? item.members() : undefined;
}

export function isIterable(item: Item): boolean {
  return sizeOf(item) !== undefined || item instanceof Generator;
}

/** A list is given as it is, so that a loop sees what its body appends. */
export function iterate(item: Item): readonly Item[] {
  spendOnItems(typeof item === "string" ? item.length : (sizeOf(item) ?? 0));
  if (Array.isArray(item)) return item;
  if (item instanceof Map) return [...item.keys()];
  if (item instanceof Collection) return item.members();
  if (item instanceof Generator) return item.take();
  if (typeof item === "string" || item instanceof Uint8Array) return [...item];
  return item === OMITTED ? [] : fail(`'${kindOf(item)}' object is not iterable`);
}

export function sizeOf(item: Item): number | undefined {
  if (Array.isArray(item) || item instanceof Uint8Array || item instanceof Range) return item.length;
  if (item instanceof Map) return item.size;
  if (typeof item === "string") return characters(item).length;
  if (item instanceof DictView || item instanceof ItemSet) return item.mapping.size;
  if (item instanceof Collection) return item.members().length;
  return usable(item) === OMITTED ? 0 : undefined;
}
