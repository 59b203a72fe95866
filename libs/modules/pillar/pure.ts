import {
  anyValue,
  definePureFunction,
  ExecutionError,
  flag,
  mapping,
  optional,
  overridePillar,
  type PureModule,
  withDefault,
} from "../../execution/index.ts";
import {
  type Dict,
  deepCopy,
  isDict,
  isTruthy,
  mergeLists,
  pythonStr,
  traverse,
  typeName,
  updateDict,
  type Value,
} from "../../python/index.ts";
import { delimiter, FILTER_PARAMS, filterBy, lookUp, lookUpEach } from "../common/lookup.ts";

const OF_PILLAR = { needsPillar: true, takesPillarenv: true };

/** Unlike `optional`, tells `default=None` from no default. */
const givenOrNot = { ...optional(anyValue), convert: (value: Value): Value | undefined => value };

const get = definePureFunction({
  doc: "Gives the pillar value at a path such as db:port, or the default. With merge=True, laid over the default.",
  ...OF_PILLAR,
  params: {
    key: anyValue,
    default: givenOrNot,
    merge: withDefault(anyValue, false),
    merge_nested_lists: optional(flag),
    delimiter,
  },
  run(named, { pillar, opts }) {
    const found = traverse(pillar, named.key, named.delimiter);
    const fallback = named.default;
    if (found === undefined) {
      if (fallback !== undefined) return isTruthy(named.merge) ? deepCopy(fallback) : fallback;
      if (isTruthy(opts.get("pillar_raise_on_missing"))) throw missingKey(named.key);
      return "";
    }
    const value = deepCopy(found);
    if (!isTruthy(named.merge)) return value;
    if (Array.isArray(fallback) && Array.isArray(value)) return mergeLists(deepCopy(fallback), value);
    if (!isDict(fallback) || !isDict(value)) return value;
    const nested = named.merge_nested_lists ?? isTruthy(opts.get("pillar_merge_lists"));
    return updateDict(deepCopy(fallback), value, { mergeLists: nested });
  },
});

/** `pillar.items`, `pillar.ls` and `pillar.obfuscate` take the same arguments, and differ in what they show. */
function defineView(doc: string, show: (selected: Dict) => Value) {
  return definePureFunction({
    doc,
    ...OF_PILLAR,
    params: { pillar: optional(mapping) },
    varargs: "keys",
    run(named, facts, { args }) {
      const all = named.pillar ? overridePillar(facts.pillar, named.pillar, facts.opts) : facts.pillar;
      return show(args.length > 0 ? lookUpEach(all, args, "", ":") : all);
    },
  });
}

const items = defineView("Gives the whole pillar, or the named keys.", deepCopy);

export const pure: PureModule = {
  get,
  fetch: get,
  items,
  data: items,
  ls: defineView("Lists the top-level pillar keys.", (selected) => [...selected.keys()]),
  obfuscate: defineView("Gives the pillar with each value replaced by its type.", typesOf),
  item: definePureFunction({
    doc: "Gives the named pillar keys.",
    ...OF_PILLAR,
    params: { default: withDefault(anyValue, ""), delimiter },
    varargs: "keys",
    run: (named, facts, { args }) => lookUpEach(facts.pillar, args, named.default, named.delimiter),
  }),
  raw: definePureFunction({
    doc: "Gives the whole pillar, or one top-level key.",
    ...OF_PILLAR,
    params: { key: optional(anyValue) },
    run: ({ key }, facts) => (key ? lookUp(facts.pillar, [key], new Map(), ":") : deepCopy(facts.pillar)),
  }),
  keys: definePureFunction({
    doc: "Lists the keys of the pillar mapping at a path.",
    ...OF_PILLAR,
    params: { key: anyValue, delimiter },
    run(named, facts) {
      const found = traverse(facts.pillar, named.key, named.delimiter);
      if (found === undefined) throw missingKey(named.key);
      if (!isDict(found))
        throw new ExecutionError(`Pillar value in key ${pythonStr(named.key)} is not a dict`);
      return [...found.keys()];
    },
  }),
  filter_by: definePureFunction({
    doc: "Picks the entry of a table whose key fits a pillar value.",
    ...OF_PILLAR,
    params: { lookup_dict: mapping, pillar: anyValue, ...FILTER_PARAMS },
    run: (named, facts) => filterBy(named.lookup_dict, traverse(facts.pillar, named.pillar), named),
  }),
};

function missingKey(key: Value): ExecutionError {
  return new ExecutionError(`Pillar key not found: ${pythonStr(key)}`);
}

function typesOf(value: Value): Value {
  if (Array.isArray(value)) return value.map(typesOf);
  if (!isDict(value)) return `<${typeName(value)}>`;
  return new Map(Array.from(value, ([key, item]) => [key, typesOf(item)]));
}
