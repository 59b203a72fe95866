import { refuse } from "../errors.ts";
import { checkItemCount, spendOnItems } from "../limits.ts";
import { type Builtin, type Builtins, plain, takes, variadic } from "../values/builtin.ts";
import { asInteger, iterate } from "../values/coerce.ts";
import { contains, equal, isSubset, keyIn, lookUp, setOf, sorted, store } from "../values/compare.ts";
import { admit } from "../values/export.ts";
import {
  DictView,
  type Item,
  type ItemSet,
  type Keywords,
  type Mapping,
  Tuple,
  truth,
} from "../values/item.ts";

function positionOf(
  sequence: Item,
  sought: Item,
  start: Item = 0,
  end: Item = Number.MAX_SAFE_INTEGER,
): number {
  const items = iterate(sequence);
  const [from = 0, to = 0] = [start, end].map(asInteger).map((at) => (at < 0 ? at + items.length : at));
  const found = items.findIndex((item, at) => at >= from && at < to && equal(item, sought));
  return found < 0 ? refuse("did not find the value") : found;
}

/** A method that changes its subject and gives `None`. */
function mutator<Subject>(parameters: string, change: (subject: Subject, ...args: Item[]) => unknown) {
  return takes<Subject>(parameters, (subject, ...args) => {
    change(subject, ...args);
    return null;
  });
}

export function extend(list: Item[], arrivals: readonly Item[]): void {
  checkItemCount(list.length + arrivals.length);
  admit(list, arrivals);
  for (const item of [...arrivals]) list.push(item);
}

export function assign(mapping: Mapping, key: Item, item: Item): void {
  if (typeof key === "object" || typeof item === "object") admit(mapping, [key, item]);
  store(mapping, key, item);
}

/** Python's `dict.update`, which also builds dicts and namespaces. */
export function update(mapping: Mapping, args: readonly Item[], kwargs: Keywords): Mapping {
  if (args.length > 1) refuse("takes at most one positional argument");
  const [source = []] = args;
  const entries = source instanceof Map ? [...source] : iterate(source).map(iterate);
  spendOnItems(entries.length * 2);
  for (const entry of [...entries, ...kwargs]) {
    if (entry.length !== 2) refuse("needs a dict, or pairs of key and value");
    assign(mapping, entry[0] as Item, entry[1] as Item);
  }
  return mapping;
}

function remove(mapping: Mapping, key: Item, fallback: Item | undefined): Item {
  const item = lookUp(mapping, key);
  mapping.delete(keyIn(mapping, key));
  if (item !== undefined) return item;
  return fallback === undefined ? refuse("did not find the key") : fallback;
}

export const SEQUENCE_METHODS: Builtins = {
  count: takes("value", (sequence, sought) => iterate(sequence).filter((item) => equal(item, sought)).length),
  index: takes("value start? stop?", positionOf),
};

export const LIST_METHODS: Builtins<Item[]> = {
  ...SEQUENCE_METHODS,
  append: mutator("object", (list, item) => extend(list, [item])),
  clear: mutator("", (list) => list.splice(0)),
  copy: plain((list) => [...iterate(list)]),
  extend: mutator("iterable", (list, items) => extend(list, iterate(items))),
  insert: mutator("index object", (list, index, item) => {
    admit(list, [item]);
    checkItemCount(list.length + 1);
    list.splice(asInteger(index), 0, item);
  }),
  pop: takes("index?", (list, index = -1) => {
    if (list.at(asInteger(index)) === undefined) refuse("found the list empty, or the index out of range");
    return list.splice(asInteger(index), 1)[0] as Item;
  }),
  remove: mutator("value", (list, item) => list.splice(positionOf(list, item), 1)),
  reverse: mutator("", (list) => {
    spendOnItems(list.length);
    list.reverse();
  }),
  sort: mutator("key? reverse?", (list, key = null, reverse = false) => {
    if (key !== null) refuse("does not support 'key'; use the sort filter with 'attribute'");
    for (const [at, item] of sorted(list, (member) => member, truth(reverse)).entries()) list[at] = item;
  }),
};

export const DICT_METHODS: Builtins<Mapping> = {
  clear: mutator("", (mapping) => mapping.clear()),
  copy: plain((mapping) => {
    spendOnItems(mapping.size * 2);
    return new Map(mapping);
  }),
  fromkeys: takes(
    "iterable value?",
    (_, keys, item = null) =>
      new Map(
        setOf(iterate(keys))
          .members()
          .map((key) => [key, item]),
      ),
  ),
  get: takes("key default?", (mapping, key, fallback = null) => {
    const item = lookUp(mapping, key);
    return item === undefined ? fallback : item;
  }),
  items: plain((mapping) => new DictView("dict_items", mapping)),
  keys: plain((mapping) => new DictView("dict_keys", mapping)),
  pop: takes("key default?", remove),
  popitem: plain((mapping) => {
    const key = mapping.size > 0 ? (iterate(mapping).at(-1) as Item) : refuse("found the dict empty");
    return new Tuple([key, remove(mapping, key, undefined)]);
  }),
  setdefault: takes("key default?", (mapping, key, fallback = null) => {
    if (!contains(mapping, key)) assign(mapping, key, fallback);
    return lookUp(mapping, key) as Item;
  }),
  update: (mapping, args, kwargs) => {
    update(mapping, args, kwargs);
    return null;
  },
  values: plain((mapping) => new DictView("dict_values", mapping)),
};

type SetOperation = (left: readonly Item[], right: readonly Item[]) => readonly Item[];

function filterBy(items: readonly Item[], others: readonly Item[], keepShared: boolean): Item[] {
  const set = setOf(others);
  return items.filter((item) => contains(set, item) === keepShared);
}

export const SET_OPERATIONS = {
  union: (left, right) => [...left, ...right],
  intersection: (left, right) => filterBy(left, right, true),
  difference: (left, right) => filterBy(left, right, false),
  symmetric_difference: (left, right) => [...filterBy(left, right, false), ...filterBy(right, left, false)],
} satisfies Record<string, SetOperation>;

function combine(operation: SetOperation, set: ItemSet, others: Item[]): ItemSet {
  return setOf(others.map(iterate).reduce((left, right) => operation(left, right), iterate(set)));
}

function combining(operation: SetOperation): Builtin<ItemSet> {
  return variadic((set, others) => combine(operation, set, others));
}

function updating(operation: SetOperation): Builtin<ItemSet> {
  return variadic((set, others) => {
    const members = combine(operation, set, others).members();
    set.mapping.clear();
    for (const member of members) set.mapping.set(member, null);
    return null;
  });
}

export const SET_METHODS: Builtins<ItemSet> = {
  add: mutator("element", (set, member) => store(set.mapping, member, null)),
  clear: mutator("", (set) => set.mapping.clear()),
  copy: plain((set) => setOf(iterate(set))),
  difference: combining(SET_OPERATIONS.difference),
  difference_update: updating(SET_OPERATIONS.difference),
  discard: takes("element", (set, member) => remove(set.mapping, member, null)),
  intersection: combining(SET_OPERATIONS.intersection),
  intersection_update: updating(SET_OPERATIONS.intersection),
  isdisjoint: takes("other", (set, other) => !iterate(other).some((member) => contains(set, member))),
  issubset: takes("other", (set, other) => isSubset(set, setOf(iterate(other)))),
  issuperset: takes("other", (set, other) => isSubset(other, set)),
  pop: plain((set) => {
    const [member = refuse("found the set empty")] = set.mapping.keys();
    set.mapping.delete(member);
    return member;
  }),
  remove: takes("element", (set, member) => remove(set.mapping, member, undefined)),
  symmetric_difference: combining(SET_OPERATIONS.symmetric_difference),
  symmetric_difference_update: updating(SET_OPERATIONS.symmetric_difference),
  union: combining(SET_OPERATIONS.union),
  update: updating(SET_OPERATIONS.union),
};
