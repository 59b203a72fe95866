import { isInt, traverse, type Value } from "../../python/index.ts";
import { refuse } from "../errors.ts";
import { checkNesting, reserveItems } from "../limits.ts";
import { attributeOf } from "../methods/access.ts";
import { assign, extend, SET_OPERATIONS, update } from "../methods/containers.ts";
import { split } from "../methods/text-tools.ts";
import { Pending } from "../pending.ts";
import { calculate } from "../values/arithmetic.ts";
import { type Builtin, type Builtins, plain, takes } from "../values/builtin.ts";
import { asInteger, asMapping, asText, isIterable, iterate, wrongType } from "../values/coerce.ts";
import { contains, equal, isHashable, isSetLike, lookUp, order, setOf, sorted } from "../values/compare.ts";
import { toValue } from "../values/export.ts";
import {
  defined,
  type Item,
  ItemSet,
  type Mapping,
  NativeFunction,
  NO_KEYWORDS,
  TemplateObject,
  Tuple,
  truth,
} from "../values/item.ts";
import { toNumberIfPossible } from "./numbers.ts";

function unique(items: readonly Item[]): Item[] {
  const texts = new Set<string>();
  const others: Item[] = [];
  return items.filter((item) => {
    if (typeof item === "string") return !texts.has(item) && texts.add(item);
    return !contains(others, item) && others.push(item);
  });
}

function membersOf(source: Item, other: Item, areShared: boolean): Item[] {
  const pool = typeof other === "string" ? other : [...iterate(other)];
  return iterate(source).filter((item) => contains(pool, item) === areShared);
}

/** Salt gives a set for two strings or tuples, and otherwise a list in the order of arrival. */
function setFilter(
  name: keyof typeof SET_OPERATIONS,
  onLists: (left: Item, right: Item) => readonly Item[],
): Builtin {
  const isFrozen = (item: Item) => item instanceof Tuple || isHashable(item);
  return takes("lst2", (left, right) =>
    isFrozen(left) && isFrozen(right)
      ? setOf(SET_OPERATIONS[name](iterate(left), iterate(right)))
      : unique(onLists(left, right)),
  );
}

function extreme(sign: 1 | -1): Builtin {
  return plain((source) => {
    const items = iterate(source);
    if (items.length === 0) refuse("was given an empty sequence");
    return items.reduce((best, item) => (order(item, best) * sign > 0 ? item : best));
  });
}

function isNested(item: Item): boolean {
  return typeof item !== "string" && isIterable(item);
}

function flatten(source: Item, levels: number, keepsNulls: boolean, depth = 0): Item[] {
  checkNesting(depth);
  const flat = iterate(source).flatMap((item) => {
    if (!keepsNulls && (item === null || item === "None" || item === "null")) return [];
    return depth < levels && isNested(item) ? flatten(item, levels, keepsNulls, depth + 1) : [item];
  });
  reserveItems(flat.length);
  return flat;
}

/** A filter that changes what lies at a path such as `a:b:c`, and makes the dicts on the way. */
function atKeyPath(change: (present: Item, given: Item) => Item): Builtin {
  return takes("keys value delimiter? ordered_dict?", (root, keys, given, delimiter = ":") => {
    const steps = split(asText(keys), delimiter, -1);
    const last = steps.pop() as string;
    let parent = asMapping(root);
    for (const step of steps) {
      if (!(parent.get(step) instanceof Map)) parent.set(step, new Map());
      parent = asMapping(parent.get(step) ?? null);
    }
    assign(parent, last, change(parent.get(last) ?? null, given));
    return root;
  });
}

function extended(present: Item, arrivals: readonly Item[]): Item[] {
  const list = present ?? [];
  if (!Array.isArray(list)) return wrongType(list, "a list at the last key");
  extend(list, arrivals);
  return list;
}

function compareDicts(before: Mapping, now: Mapping): Mapping {
  const side = (mapping: Mapping, key: Item) =>
    contains(mapping, key) ? (lookUp(mapping, key) as Item) : "";
  const changes: Mapping = new Map();
  for (const key of unique([...before.keys(), ...now.keys()])) {
    if (contains(before, key) && contains(now, key) && equal(side(before, key), side(now, key))) continue;
    const sides: [Item, Item][] = [
      ["old", side(before, key)],
      ["new", side(now, key)],
    ];
    changes.set(key, new Map(contains(now, key) ? sides : sides.reverse()));
  }
  return changes;
}

function compareLists(before: Item, now: Item): Mapping {
  const sides: [Item, Item[]][] = [
    ["new", membersOf(now, before, false)],
    ["old", membersOf(before, now, false)],
  ];
  return new Map(sides.filter(([, items]) => items.length > 0));
}

function withBytes(value: Value): Value {
  if (typeof value === "string") return Buffer.from(value);
  if (Array.isArray(value)) return value.map(withBytes);
  return value instanceof Map
    ? new Map([...value].map(([key, item]) => [withBytes(key), withBytes(item)]))
    : value;
}

function toBool(item: Item): boolean {
  if (typeof item === "string") return ["yes", "1", "true"].includes(item.toLowerCase());
  if (typeof item === "boolean" || isInt(item)) return Number(item) > 0;
  return (Array.isArray(item) || item instanceof Map || isSetLike(item)) && truth(item);
}

/** Reads the table that the mysql client prints, into rows by the value of one column. */
function tableToDict(lines: Item, key: Item): Mapping {
  const [header = [], ...rows] = iterate(lines)
    .map(asText)
    .filter((line) => line !== "" && !line.startsWith("+"))
    .map((line) =>
      line
        .split("|")
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );
  const table: Mapping = new Map();
  for (const cells of rows) {
    const row: Mapping = new Map(header.map((name, at) => [name, toNumberIfPossible(cells[at] ?? "")]));
    table.set(row.get(key) ?? refuse("found no column of that name"), row);
  }
  return table;
}

const callMethod: Builtin = (subject, [name = null, ...args], kwargs) => {
  const method = attributeOf(subject, asText(name));
  if (method === undefined) return null;
  const isBuiltIn =
    method instanceof NativeFunction && !(subject instanceof TemplateObject && !isIterable(subject));
  const result = isBuiltIn ? method.call(args, kwargs) : undefined;
  return result === undefined || result instanceof Pending
    ? refuse("calls only the methods of plain data")
    : result;
};

const encodeDict = plain((mapping) => withBytes(toValue(asMapping(mapping))));
const encodeList = plain((items) => withBytes(toValue([...iterate(items)])));

/** Salt's filters on lists and dicts. Its `min`, `max` and `unique` replace Jinja's. */
export const DATA_FILTERS: Builtins = {
  append_dict_key_value: atKeyPath((present, given) => extended(present, [given])),
  compare_dicts: takes("new", (before, now) => compareDicts(asMapping(before), asMapping(now))),
  compare_lists: takes("new", compareLists),
  difference: setFilter("difference", (left, right) => membersOf(left, right, false)),
  exactly_n_true: takes(
    "amount?",
    (items, amount = 1) => iterate(items).filter(truth).length === asInteger(amount),
  ),
  exactly_one_true: plain((items) => iterate(items).filter(truth).length === 1),
  extend_dict_key_value: atKeyPath((present, given) => extended(present, iterate(given))),
  flatten: takes("levels? preserve_nulls?", (items, levels = null, keepsNulls = false) =>
    flatten(items, levels === null ? Infinity : asInteger(levels), truth(keepsNulls)),
  ),
  intersect: setFilter("intersection", (left, right) => membersOf(left, right, true)),
  is_iter: plain(isNested),
  is_list: plain(Array.isArray),
  json_decode_dict: encodeDict,
  json_decode_list: encodeList,
  json_encode_dict: encodeDict,
  json_encode_list: encodeList,
  max: extreme(1),
  method_call: callMethod,
  min: extreme(-1),
  mysql_to_dict: takes("key", tableToDict),
  sequence: plain((item) =>
    Array.isArray(item) || item instanceof Map || item instanceof Tuple || item instanceof ItemSet
      ? item
      : [item],
  ),
  set_dict_key_value: atKeyPath((_, given) => given),
  sorted_ignorecase: plain((items) => sorted(iterate(items), (item) => asText(item).toLowerCase())),
  substring_in_list: takes("list_to_search", (part, items) =>
    iterate(items).some((item) => contains(item, part)),
  ),
  symmetric_difference: setFilter("symmetric_difference", (left, right) => [
    ...membersOf(left, right, false),
    ...membersOf(right, left, false),
  ]),
  to_bool: plain(toBool),
  traverse: takes("key default? delimiter?", (data, key, fallback = null, delimiter = ":") => {
    // The walk enters only lists and dicts, and hands back what it finds as it is.
    const found = traverse(defined(data) as Value, toValue(key), asText(delimiter));
    return found === undefined ? fallback : found;
  }),
  union: setFilter("union", (left, right) => iterate(calculate("+", left, right))),
  unique: plain((items) => (items instanceof Tuple || isHashable(items) ? setOf : unique)(iterate(items))),
  update_dict_key_value: atKeyPath((present, given) =>
    update(asMapping(present ?? new Map()), [given], NO_KEYWORDS),
  ),
};
