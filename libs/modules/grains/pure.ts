import {
  anyValue,
  definePureFunction,
  flag,
  mapping,
  type PureModule,
  withDefault,
} from "../../execution/index.ts";
import { type Dict, deepCopy, pythonStr, traverse } from "../../python/index.ts";
import { delimiter, FILTER_PARAMS, filterBy, lookUp, lookUpEach } from "../common/lookup.ts";

const sanitize = withDefault(flag, false);

const get = definePureFunction({
  doc: "Gives the grain at a path such as site:rack, or the default.",
  // `ordered` has nothing to change: every dict keeps its order.
  params: { key: anyValue, default: withDefault(anyValue, ""), delimiter, ordered: withDefault(flag, true) },
  run: (named, facts) => lookUp(facts.grains, named.key, named.default, named.delimiter),
});

export const pure: PureModule = {
  get,
  fetch: get,
  item: definePureFunction({
    doc: "Gives the named grains.",
    params: { default: withDefault(anyValue, ""), delimiter, sanitize },
    varargs: "keys",
    run(named, facts, { args }) {
      const found = lookUpEach(facts.grains, args, named.default, named.delimiter);
      return named.sanitize ? masked(found) : found;
    },
  }),
  items: definePureFunction({
    doc: "Gives all grains. With sanitize=True, masks those that identify the host.",
    params: { sanitize },
    run: (named, facts) => (named.sanitize ? masked(deepCopy(facts.grains)) : deepCopy(facts.grains)),
  }),
  ls: definePureFunction({
    doc: "Lists the names of the grains.",
    params: {},
    run: (_, facts) => [...facts.grains.keys()].sort(),
  }),
  has_value: definePureFunction({
    doc: "Tells whether a grain exists at the path.",
    params: { key: anyValue },
    run: ({ key }, facts) => traverse(facts.grains, key) !== undefined,
  }),
  equals: definePureFunction({
    doc: "Tells whether the grain, as text, equals the value.",
    params: { key: anyValue, value: anyValue },
    run: ({ key, value }, facts) => pythonStr(lookUp(facts.grains, key, "", ":")) === pythonStr(value),
  }),
  filter_by: definePureFunction({
    doc: "Picks the entry of a table whose key fits a grain, os_family by default.",
    params: { lookup_dict: mapping, grain: withDefault(anyValue, "os_family"), ...FILTER_PARAMS },
    run: (named, facts) => filterBy(named.lookup_dict, traverse(facts.grains, named.grain), named),
  }),
};

const MASKS = {
  domain: "DOMAINNAME",
  fqdn: "MINION.DOMAINNAME",
  id: "MINION.DOMAINNAME",
  host: "MINION",
  localhost: "MINION",
  nodename: "MINION",
};

function masked(found: Dict): Dict {
  for (const [name, mask] of Object.entries(MASKS)) if (found.has(name)) found.set(name, mask);
  const serial = found.get("serialnumber");
  if (serial === undefined) return found;
  const shown = pythonStr(serial);
  return found.set("serialnumber", shown.slice(0, Math.floor(shown.length * 0.75)).padEnd(shown.length, "X"));
}
