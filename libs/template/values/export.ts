import { orderedLike, type Value } from "../../python/index.ts";
import { fail } from "../errors.ts";
import { checkNesting, checkTextLength, spendOnItems, spendOnText } from "../limits.ts";
import { isIterable, iterate } from "./coerce.ts";
import {
  Collection,
  Generator,
  type Item,
  type Mapping,
  OMITTED,
  TemplateObject,
  Undefined,
} from "./item.ts";

/** A copy as plain data, in which tuples and other collections are lists. Its full size is bounded. */
export function toValue(root: Item, undefinedIsNull = false): Value {
  let length = 0;
  const convert = (item: Item, depth: number): Value => {
    checkNesting(depth);
    spendOnItems(2);
    if (typeof item === "string" || item instanceof Uint8Array) {
      length += item.length + depth;
      checkTextLength(length);
      spendOnText(item.length);
      return item;
    }
    if (item instanceof Map) {
      return orderedLike(
        item,
        new Map([...item].map(([key, member]) => [convert(key, depth + 1), convert(member, depth + 1)])),
      );
    }
    if (!(Array.isArray(item) || item instanceof TemplateObject)) return item;
    if (undefinedIsNull && item instanceof Undefined) return null;
    if (item instanceof TemplateObject && item.text) return item.text();
    if (item instanceof TemplateObject && !isIterable(item)) fail(`a '${item.typeName}' is not data`);
    return iterate(item).map((member) => convert(member, depth + 1));
  };
  return convert(root, 0);
}

/** Makes lists and dicts plain where they are, so that they keep their identity. */
export function makePlain(roots: Item[], replaceObject: (object: TemplateObject) => Value): Value[] {
  // A set grows under its own iteration, so any depth is walked without recursion.
  const containers = new Set<Item[] | Mapping>([roots]);
  const lists = new Map<Item, Item[]>();
  const plain = (item: Item): Item => {
    if (item instanceof Collection || item instanceof Generator) {
      const list = lists.get(item) ?? [...iterate(item)];
      lists.set(item, list);
      return plain(list);
    }
    if (item instanceof TemplateObject) return item === OMITTED ? "" : replaceObject(item);
    if (Array.isArray(item) || item instanceof Map) containers.add(item);
    return item;
  };
  for (const container of containers) {
    const entries: [Item, Item][] = [...container.entries()];
    spendOnItems(entries.length);
    for (const [key, member] of entries) {
      const [plainKey, plainMember] = [plain(key), plain(member)];
      if (plainKey === key && plainMember === member) continue;
      if (Array.isArray(container)) container[Number(key)] = plainMember;
      else {
        if (plainKey !== key) container.delete(key);
        container.set(plainKey, plainMember);
      }
    }
  }
  return roots as Value[];
}

let altered: Set<Item[] | Mapping> | undefined;

/** Collects the containers that take in more than scalars during `work`. Some may be the host's. */
export function noteAltered<T>(containers: Set<Item[] | Mapping>, work: () => T): T {
  const outer = altered;
  altered = containers;
  try {
    return work();
  } finally {
    altered = outer;
  }
}

/** Call before a list or dict takes in new members. A cycle would be unsafe to hand to the host. */
export function admit(container: Item[] | Mapping, arrivals: readonly Item[]): void {
  const seen = new Set<Item>();
  const visit = (item: Item): void => {
    if (typeof item !== "object" || item === null || seen.has(item)) return;
    if (item === container) fail("a list or dict cannot contain itself");
    seen.add(item);
    if (Array.isArray(item) || item instanceof Collection) iterate(item).forEach(visit);
    else if (item instanceof Generator) iterate(item.unread).forEach(visit);
    else if (item instanceof Map) {
      spendOnItems(item.size);
      item.forEach(visit);
    }
  };
  arrivals.forEach(visit);
  if (seen.size > 0) altered?.add(container);
}
