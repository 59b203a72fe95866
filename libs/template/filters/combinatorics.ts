import { refuse } from "../errors.ts";
import { reserveItems, spend } from "../limits.ts";
import { type Builtin, type Builtins, takes, variadic } from "../values/builtin.ts";
import { asInteger, iterate } from "../values/coerce.ts";
import { Generator, type Item, Tuple, truth } from "../values/item.ts";

/** Every way to take one item from each pool, among those whose positions `allows` accepts. */
function choices(pools: (readonly Item[])[], allows: (next: number, taken: number[]) => boolean): Generator {
  let rows: number[][] = [[]];
  for (const pool of pools) {
    rows = rows.flatMap((taken) => {
      spend(pool.length * (4 + taken.length));
      return pool.flatMap((_, next) => (allows(next, taken) ? [[...taken, next]] : []));
    });
  }
  return new Generator(rows.map((row) => new Tuple(row.map((at, pool) => pools[pool]?.[at] as Item))));
}

function repeated(pools: (readonly Item[])[], times: Item): (readonly Item[])[] {
  const length = asInteger(times);
  if (length < 0) refuse("needs a count that is not negative");
  reserveItems(length * pools.length);
  return Array.from({ length }, () => pools).flat();
}

function picker(parameters: string, allows: Parameters<typeof choices>[1]): Builtin {
  return takes(parameters, (source, size = null) => {
    const items = iterate(source);
    return choices(repeated([items], size ?? items.length), allows);
  });
}

/** A filter over any number of lists, with one keyword argument. */
function overLists(keyword: string, body: (lists: (readonly Item[])[], option?: Item) => Item): Builtin {
  return (first, others, kwargs) =>
    takes(`${keyword}?`, (_, option) => body([first, ...others].map(iterate), option))(first, [], kwargs);
}

function zip(lists: (readonly Item[])[], pickLength: typeof Math.min, filler: Item = null): Generator {
  const length = pickLength(...lists.map((list) => list.length));
  reserveItems(length * lists.length);
  const row = (at: number) =>
    new Tuple(lists.map((list) => (at < list.length ? (list[at] as Item) : filler)));
  return new Generator(Array.from({ length }, (_, at) => row(at)));
}

/** The functions of Python's itertools that Salt offers as filters. */
export const COMBINATORIC_FILTERS: Builtins = {
  combinations: picker("r", (next, taken) => next > (taken.at(-1) ?? -1)),
  combinations_with_replacement: picker("r", (next, taken) => next >= (taken.at(-1) ?? 0)),
  compress: takes("selectors", (items, selectors) => {
    const keeps = iterate(selectors).map(truth);
    return new Generator(iterate(items).filter((_, at) => keeps[at]));
  }),
  permutations: picker("r?", (next, taken) => !taken.includes(next)),
  product: overLists("repeat", (lists, times = 1) => choices(repeated(lists, times), () => true)),
  zip: variadic((first, others) => zip([first, ...others].map(iterate), Math.min)),
  zip_longest: overLists("fillvalue", (lists, filler) => zip(lists, Math.max, filler)),
};
