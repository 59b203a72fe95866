import { refuse } from "../errors.ts";
import { joinText, reserveItems } from "../limits.ts";
import { absent, attributeOf, getItem } from "../methods/access.ts";
import { reverseText } from "../methods/text-tools.ts";
import { calculate } from "../values/arithmetic.ts";
import { type Builtin, type Builtins, plain, takes } from "../values/builtin.ts";
import { asInteger, asMapping, asText, iterate, sequenceOf, sizeOf, wrongType } from "../values/coerce.ts";
import { equal, sorted } from "../values/compare.ts";
import { Generator, type Item, ItemSet, pairsOf, Tuple, truth, Undefined } from "../values/item.ts";
import { str } from "../values/print.ts";

/** Reads a dotted path such as `address.0.city`. With no path, an item stands for itself. */
export function pathReader(path: Item, fallback: Item = null): (item: Item) => Item {
  if (path === null) return (item) => item;
  const steps =
    typeof path === "string"
      ? path.split(".").map((step) => (/^\d+$/.test(step) ? Number(step) : step))
      : [path];
  return (item) =>
    steps.reduce<Item>((subject, step) => {
      const found = getItem(subject, step, "attribute of the name given to the filter");
      return found instanceof Undefined && fallback !== null ? fallback : found;
    }, item);
}

function folded(item: Item, caseSensitive: Item): Item {
  return typeof item === "string" && !truth(caseSensitive) ? item.toLowerCase() : item;
}

function sort(items: Item, reverse: Item = false, caseSensitive: Item = false, paths: Item = null): Item {
  const readers = (typeof paths === "string" ? paths.split(",") : [paths]).map((path) => pathReader(path));
  return sorted(
    iterate(items),
    (item) => readers.map((read) => folded(read(item), caseSensitive)),
    truth(reverse),
  );
}

function dictSort(mapping: Item, caseSensitive: Item = false, by: Item = "key", reverse: Item = false): Item {
  if (by !== "key" && by !== "value") refuse("can sort only by 'key' or 'value'");
  const read = pathReader(by === "key" ? 0 : 1);
  return sorted(pairsOf(asMapping(mapping)), (pair) => folded(read(pair), caseSensitive), truth(reverse));
}

function groupBy(items: Item, path: Item, fallback: Item = null, caseSensitive: Item = false): Item {
  const read = pathReader(path, fallback);
  const keyOf = (item: Item) => folded(read(item), caseSensitive);
  const groups: [Item, ...Item[]][] = [];
  for (const item of sorted(iterate(items), keyOf)) {
    const last = groups.at(-1);
    if (last && equal(keyOf(last[0]), keyOf(item))) last.push(item);
    else groups.push([item]);
  }
  return groups.map((group) => new Tuple([read(group[0]), group], ["grouper", "list"]));
}

function positive(count: Item): number {
  const size = asInteger(count);
  reserveItems(size);
  return size > 0 ? size : refuse("needs a count above zero");
}

function batch(source: Item, count: Item, filler: Item = null): Item {
  const [items, size] = [iterate(source), positive(count)];
  const batches = Array.from({ length: Math.ceil(items.length / size) }, (_, at) =>
    items.slice(at * size, (at + 1) * size),
  );
  for (const last = batches.at(-1); last && filler !== null && last.length < size; ) last.push(filler);
  return new Generator(batches);
}

function columns(source: Item, count: Item, filler: Item = null): Item {
  const [items, length] = [iterate(source), positive(count)];
  const longer = items.length % length;
  const startOf = (column: number) => column * Math.floor(items.length / length) + Math.min(column, longer);
  const column = (at: number) => [
    ...items.slice(startOf(at), startOf(at + 1)),
    ...(filler !== null && at >= longer ? [filler] : []),
  ];
  return new Generator(Array.from({ length }, (_, at) => column(at)));
}

function edge(item: Item | undefined, name: string): Item {
  return item === undefined ? new Undefined(`there is no ${name} item, as the sequence is empty`) : item;
}

function backwards(items: Item): Item[] {
  return iterate(items).toReversed();
}

const length = plain((item) => sizeOf(item) ?? wrongType(item, "something with a length"));

const withDefault: Builtin = takes("default_value? boolean?", (item, fallback = "", whenFalse = false) =>
  item instanceof Undefined || (truth(whenFalse) && !truth(item)) ? fallback : item,
);

/** Jinja's own filters on lists, dicts and values of any kind. */
export const COLLECTION_FILTERS: Builtins = {
  attr: takes("name", (item, name) => {
    const found = attributeOf(item, asText(name));
    return found === undefined ? absent(item, "attribute of the name given to 'attr'") : found;
  }),
  batch: takes("linecount fill_with?", batch),
  count: length,
  d: withDefault,
  default: withDefault,
  dictsort: takes("case_sensitive? by? reverse?", dictSort),
  first: plain((items) =>
    edge((items instanceof Generator ? items.take(1) : (sequenceOf(items) ?? iterate(items)))[0], "first"),
  ),
  groupby: takes("attribute default? case_sensitive?", groupBy),
  items: plain((mapping) => new Generator(mapping instanceof Undefined ? [] : pairsOf(asMapping(mapping)))),
  join: takes("d? attribute?", (items, separator = "", path = null) =>
    joinText(iterate(items).map(pathReader(path)).map(str), str(separator)),
  ),
  last: plain((items) => edge((sequenceOf(items) ?? iterate(items)).at(-1), "last")),
  length,
  list: plain((items) => [...iterate(items)]),
  reverse: plain((items) => {
    if (typeof items === "string") return reverseText(items);
    return items instanceof Generator || items instanceof ItemSet
      ? backwards(items)
      : new Generator(backwards(items));
  }),
  slice: takes("slices fill_with?", columns),
  sort: takes("reverse? case_sensitive? attribute?", sort),
  sum: takes("attribute? start?", (items, path = null, start = 0) =>
    iterate(items)
      .map(pathReader(path))
      .reduce((total, item) => calculate("+", total, item), start),
  ),
};
