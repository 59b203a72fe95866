import {
  anyValue,
  definePureFunction,
  either,
  type Facts,
  flag,
  InvalidArgumentsError,
  listOf,
  mapping,
  oneOf,
  optional,
  type PureModule,
  text,
  withDefault,
} from "../../execution/index.ts";
import { type Dict, pythonRepr, pythonStr, type Value } from "../../python/index.ts";
import { type FactTarget, matchFacts } from "../../sls/match-facts.ts";
import { delimiter, mergeOver } from "../common/lookup.ts";

const tgt = either(text, listOf(text));
const minion_id = optional(text);
const tgt_type = withDefault(
  oneOf("compound", "glob", "pcre", "list", "grain", "grain_pcre", "pillar", "pillar_pcre", "ipcidr"),
  "compound",
);
const MERGING = { merge: withDefault(anyValue, null), merge_lists: withDefault(flag, false) };

/** For the nodegroups. */
const needs = ["masterSettings"] as const;

/** Errs towards fetching: a nodegroup may hold a pillar term. */
const mayReadPillar = (args: readonly Value[], kwargs: Dict) =>
  /[IJN].?@|pillar/.test(pythonRepr([[...args], kwargs]));

/** As in Salt, a malformed target matches nobody. */
function matches(target: FactTarget, facts: Facts, id = facts.id): boolean {
  return matchFacts(target, { ...facts, id }) === true;
}

function defineIdMatch(type: string, what: string) {
  return definePureFunction({
    doc: `Tells whether the minion matches ${what}.`,
    needs,
    needsPillar: type === "compound" && mayReadPillar,
    params: { tgt, minion_id },
    run: (named, facts) => matches({ type, expr: named.tgt }, facts, named.minion_id),
  });
}

function defineFactMatch(type: string, what: string) {
  return definePureFunction({
    doc: `Tells whether the minion matches ${what}.`,
    needs,
    needsPillar: type.startsWith("pillar"),
    params: { tgt: text, delimiter },
    run: (named, facts) => matches({ type, expr: named.tgt, delimiter: named.delimiter }, facts),
  });
}

export const pure: PureModule = {
  glob: defineIdMatch("glob", "a glob of ids"),
  pcre: defineIdMatch("pcre", "a regular expression of ids"),
  list: defineIdMatch("list", "a list of ids"),
  compound: defineIdMatch("compound", "a compound target"),
  grain: defineFactMatch("grain", "a grain target such as os:Deb*"),
  grain_pcre: defineFactMatch("grain_pcre", "a grain target with a regular expression"),
  pillar: defineFactMatch("pillar", "a pillar target such as role:web"),
  pillar_pcre: defineFactMatch("pillar_pcre", "a pillar target with a regular expression"),
  ipcidr: definePureFunction({
    doc: "Tells whether the minion has the address, or one in the network.",
    params: { tgt: text },
    run: (named, facts) => matches({ type: "ipcidr", expr: named.tgt }, facts),
  }),
  filter_by: definePureFunction({
    doc: "Picks the first entry of a table whose key, a target, matches the minion.",
    needs,
    needsPillar: mayReadPillar,
    params: { lookup: mapping, tgt_type, minion_id, ...MERGING, default: withDefault(anyValue, "default") },
    run(named, facts) {
      for (const [key, value] of named.lookup) {
        if (matches({ type: named.tgt_type, expr: pythonStr(key) }, facts, named.minion_id)) {
          return mergeOver(value, named.merge, { mergeLists: named.merge_lists });
        }
      }
      return named.lookup.get(named.default) ?? null;
    },
  }),
  search_by: definePureFunction({
    doc: "Lists the keys of a table whose list of targets matches the minion; None when there are none.",
    needs,
    needsPillar: mayReadPillar,
    params: { lookup: mapping, tgt_type, minion_id },
    run(named, facts) {
      const found = [...named.lookup].flatMap(([key, targets]) =>
        (Array.isArray(targets) ? targets : [targets])
          .filter((target) =>
            matches({ type: named.tgt_type, expr: pythonStr(target) }, facts, named.minion_id),
          )
          .map(() => key),
      );
      return found.length > 0 ? found : null;
    },
  }),
  ifelse: definePureFunction({
    doc: "Takes pairs of target and value, then a default; gives the first value whose target matches.",
    needs,
    needsPillar: mayReadPillar,
    params: { tgt_type, minion_id, ...MERGING },
    varargs: "args",
    run(named, facts, { args }) {
      if (args.length % 2 === 0)
        throw new InvalidArgumentsError("takes pairs of target and value, then a default");
      for (let at = 0; at + 1 < args.length; at += 2) {
        const test = args[at] ?? null;
        const target = { type: named.tgt_type, expr: pythonStr(test) };
        if (typeof test === "boolean" ? test : matches(target, facts, named.minion_id)) {
          return mergeOver(args[at + 1] ?? null, named.merge, { mergeLists: named.merge_lists });
        }
      }
      return args.at(-1) ?? null;
    },
  }),
};
