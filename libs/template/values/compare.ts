import { isEqual, type Value, WholeFloat } from "../../python/index.ts";
import { fail } from "../errors.ts";
import { checkItemCount, checkNesting, spendOnItems, spendOnText } from "../limits.ts";
import { isIterable, iterate, numeric } from "./coerce.ts";
import {
  Collection,
  DictView,
  defined,
  type Item,
  ItemSet,
  kindOf,
  type Mapping,
  Range,
  TemplateObject,
  Tuple,
  usable,
} from "./item.ts";

/** Python's `==`. */
export function equal(left: Item, right: Item, depth = 0): boolean {
  if (typeof left === "string" && typeof right === "string") {
    if (left.length === right.length) spendOnText(left.length);
    return left === right;
  }
  if (usable(left) === usable(right)) return true;
  checkNesting(depth);
  if (Array.isArray(left)) return Array.isArray(right) && equalInOrder(left, right, depth);
  if (left instanceof Map) return right instanceof Map && equalMappings(left, right, depth);
  if (isSetLike(left) && isSetLike(right)) return isSubset(left, right) && isSubset(right, left);
  if (
    (left instanceof Tuple && right instanceof Tuple) ||
    (left instanceof Range && right instanceof Range)
  ) {
    return equalInOrder(left.members(), right.members(), depth);
  }
  if (left instanceof TemplateObject || right instanceof TemplateObject) return false;
  return isEqual(left, right as Value);
}

function equalInOrder(left: readonly Item[], right: readonly Item[], depth: number): boolean {
  if (left.length !== right.length) return false;
  spendOnItems(left.length);
  return left.every((item, at) => equal(item, right[at] as Item, depth + 1));
}

function equalMappings(left: Mapping, right: Mapping, depth: number): boolean {
  if (left.size !== right.size) return false;
  spendOnItems(left.size);
  for (const [key, item] of left) {
    const other = lookUp(right, key);
    if (other === undefined || !equal(item, other, depth + 1)) return false;
  }
  return true;
}

export function isSetLike(item: Item): item is ItemSet | DictView {
  return item instanceof ItemSet || (item instanceof DictView && item.typeName !== "dict_values");
}

export function isSubset(part: Item, whole: Item): boolean {
  return iterate(part).every((member) => contains(whole, member));
}

/** Negative, zero or positive; NaN for things without an order, such as overlapping sets. */
export function order(left: Item, right: Item): number {
  if (typeof left === "string" && typeof right === "string") return orderText(left, right);
  const [a, b] = [quantity(defined(left)), quantity(defined(right))];
  if (a !== undefined && b !== undefined) {
    if (a < b) return -1;
    if (a > b) return 1;
    return a <= b ? 0 : Number.NaN;
  }
  if (Array.isArray(left) && Array.isArray(right)) return orderSequences(left, right);
  if (left instanceof Tuple && right instanceof Tuple) return orderSequences(left.items, right.items);
  if (left instanceof Uint8Array && right instanceof Uint8Array) return Buffer.compare(left, right);
  if (isSetLike(left) && isSetLike(right)) {
    const related = isSubset(left, right) || isSubset(right, left);
    return related ? left.mapping.size - right.mapping.size : Number.NaN;
  }
  return fail(`'${kindOf(left)}' and '${kindOf(right)}' cannot be ordered`);
}

function quantity(item: Item): number | bigint | undefined {
  const number = numeric(item);
  return number instanceof WholeFloat ? number.value : number;
}

function orderText(left: string, right: string): number {
  let at = 0;
  while (at < left.length && left.charCodeAt(at) === right.charCodeAt(at)) at++;
  spendOnText(at);
  return (left.codePointAt(at) ?? -1) - (right.codePointAt(at) ?? -1);
}

function orderSequences(left: readonly Item[], right: readonly Item[]): number {
  const at = left.findIndex((item, index) => index < right.length && !equal(item, right[index] as Item));
  return at < 0 ? left.length - right.length : order(left[at] as Item, right[at] as Item);
}

export function sorted(items: readonly Item[], key: (item: Item) => Item, reverse = false): Item[] {
  spendOnItems(items.length * Math.log2(items.length + 1));
  return items
    .map((item) => ({ item, key: key(item) }))
    .sort((a, b) => (reverse ? order(b.key, a.key) : order(a.key, b.key)))
    .map(({ item }) => item);
}

/** Python's `in`. */
export function contains(container: Item, member: Item): boolean {
  if (typeof container === "string") {
    if (typeof member !== "string")
      fail(`'in <string>' needs a string on its left, not '${kindOf(defined(member))}'`);
    spendOnText(container.length);
    return container.includes(member);
  }
  if (container instanceof Map) return container.has(keyIn(container, member));
  if (isSetLike(container) && container.typeName !== "dict_items") return contains(container.mapping, member);
  if (container instanceof TemplateObject && container.has) return container.has(member);
  if (container instanceof Uint8Array && member instanceof Uint8Array) {
    return Buffer.from(container).includes(Buffer.from(member));
  }
  if (!isIterable(container)) fail(`'in' cannot search a '${kindOf(container)}'`);
  return iterate(container).some((item) => equal(item, member));
}

export function isHashable(item: Item): boolean {
  if (item instanceof Tuple) return iterate(item).every(isHashable);
  return !(
    Array.isArray(usable(item)) ||
    item instanceof Map ||
    (item instanceof Collection && isSetLike(item))
  );
}

/** The key under which the dict holds this one. A `Map` alone would tell `1` from `True`, and equal tuples apart. */
export function keyIn(mapping: Mapping, key: Item): Item {
  if (typeof key === "string" || key === null || mapping.has(key)) return key;
  if (typeof key === "boolean") return mapping.has(Number(key)) ? Number(key) : key;
  if (typeof key !== "object") return (key === 0 || key === 1) && mapping.has(key === 1) ? key === 1 : key;
  if (!isHashable(key)) fail(`a '${kindOf(key)}' cannot be a dict key or set member (unhashable type)`);
  return iterate(mapping).find((candidate) => equal(candidate, key)) ?? key;
}

export function lookUp(mapping: Mapping, key: Item): Item | undefined {
  return mapping.get(keyIn(mapping, key));
}

export function store(mapping: Mapping, key: Item, item: Item): void {
  mapping.set(keyIn(mapping, key), item);
  checkItemCount(mapping.size);
}

export function setOf(members: readonly Item[]): ItemSet {
  const set = new ItemSet();
  for (const member of members) store(set.mapping, member, null);
  return set;
}
