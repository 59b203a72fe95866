import { refuse } from "../errors.ts";
import { type Builtin, type Builtins, entryOf, invoke, plain } from "../values/builtin.ts";
import { asText, iterate } from "../values/coerce.ts";
import { Generator, type Item, type Keywords, truth } from "../values/item.ts";
import { COLLECTION_FILTERS, pathReader } from "./collections.ts";
import { COMBINATORIC_FILTERS } from "./combinatorics.ts";
import { DATA_FILTERS } from "./data.ts";
import { DIGEST_FILTERS } from "./digests.ts";
import { HTML_FILTERS } from "./html.ts";
import { NETWORK_FILTERS } from "./network.ts";
import { NUMBER_FILTERS } from "./numbers.ts";
import { RANDOM_FILTERS } from "./random.ts";
import { REGEX_FILTERS } from "./regex.ts";
import { SERIALIZER_FILTERS } from "./serializers.ts";
import { TESTS, unavailable } from "./tests.ts";
import { TEXT_FILTERS } from "./text.ts";
import { TIME_FILTERS } from "./time.ts";

export type BuiltinKind = "filter" | "test";

export function findBuiltin(kind: BuiltinKind, name: string): Builtin | undefined {
  return entryOf(kind === "filter" ? FILTERS : ALL_TESTS, name);
}

/** Applies the filter or test that the first argument names, with the other arguments. */
function applier(kind: BuiltinKind, [named = null, ...args]: Item[], kwargs: Keywords): (item: Item) => Item {
  const name = asText(named);
  const builtin = findBuiltin(kind, name);
  if (!builtin) throw unavailable(kind, name);
  const label = `${kind} '${name}'`;
  return (item) => invoke(label, builtin, item, args, kwargs);
}

function mapper(args: Item[], kwargs: Keywords): (item: Item) => Item {
  if (args.length > 0) return applier("filter", args, kwargs);
  const path = kwargs.get("attribute") ?? refuse("needs the name of a filter, or 'attribute'");
  const stray = [...kwargs.keys()].find((name) => name !== "attribute" && name !== "default");
  return stray ? refuse(`has no argument '${stray}'`) : pathReader(path, kwargs.get("default"));
}

function selector(keeps: boolean, byAttribute: boolean): Builtin {
  return (items, args, kwargs) => {
    if (!truth(items)) return new Generator([]);
    const read = pathReader(byAttribute ? (args[0] ?? refuse("needs the name of an attribute")) : null);
    const testArguments = args.slice(Number(byAttribute));
    const test = testArguments.length > 0 ? applier("test", testArguments, kwargs) : truth;
    return new Generator(iterate(items).filter((item) => truth(test(read(item))) === keeps));
  };
}

const FILTERS: Builtins = {
  ...COLLECTION_FILTERS,
  ...COMBINATORIC_FILTERS,
  ...DATA_FILTERS,
  ...DIGEST_FILTERS,
  ...HTML_FILTERS,
  ...NETWORK_FILTERS,
  ...NUMBER_FILTERS,
  ...RANDOM_FILTERS,
  ...REGEX_FILTERS,
  ...SERIALIZER_FILTERS,
  ...TEXT_FILTERS,
  ...TIME_FILTERS,
  map: (items, args, kwargs) => new Generator(truth(items) ? iterate(items).map(mapper(args, kwargs)) : []),
  reject: selector(false, false),
  rejectattr: selector(false, true),
  select: selector(true, false),
  selectattr: selector(true, true),
};

const ALL_TESTS: Builtins = {
  ...TESTS,
  filter: plain((name) => typeof name === "string" && Object.hasOwn(FILTERS, name)),
  test: plain((name) => typeof name === "string" && Object.hasOwn(ALL_TESTS, name)),
};
