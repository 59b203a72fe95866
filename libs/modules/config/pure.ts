import {
  anyValue,
  definePureFunction,
  ExecutionError,
  type Facts,
  flag,
  oneOf,
  optional,
  type PureModule,
  text,
  withDefault,
} from "../../execution/index.ts";
import { addSaltDefaults } from "../../execution/salt-defaults.ts";
import {
  type Dict,
  deepCopy,
  dict,
  globMatches,
  isDict,
  isTruthy,
  mergeInto,
  traverse,
  type Value,
} from "../../python/index.ts";
import { delimiter } from "../common/lookup.ts";

const MODULE_DEFAULTS = dict({
  "hosts.file": "/etc/hosts",
  "aliases.file": "/etc/aliases",
  "ca.cert_base_path": "/etc/pki",
  "test.foo": "unconfigured",
});

const omit = withDefault(flag, false);
type Omissions = Record<"omit_opts" | "omit_grains" | "omit_pillar" | "omit_master", boolean>;

const needsPillar = (_: readonly Value[], kwargs: Dict) =>
  !(kwargs.get("omit_pillar") === true && kwargs.get("omit_master") === true);

export const pure: PureModule = {
  get: definePureFunction({
    doc: "Looks a path up in the configuration, then in grains, then in pillar.",
    needsPillar,
    params: {
      key: anyValue,
      default: withDefault(anyValue, ""),
      delimiter,
      merge: optional(oneOf("recurse", "overwrite")),
      omit_opts: omit,
      omit_pillar: omit,
      omit_master: omit,
      omit_grains: omit,
    },
    run(named, facts) {
      if (!named.omit_opts) refuseWithheld(facts, named.key, named.delimiter);
      let sources = sourcesOf(facts, named);
      if (named.merge) {
        const options = { mergeLists: isTruthy(facts.opts.get("pillar_merge_lists")) };
        const merged: Dict = new Map();
        for (const source of sources.reverse()) mergeInto(merged, deepCopy(source), named.merge, options);
        sources = [merged];
      }
      for (const source of sources) {
        const found = traverse(source, named.key, named.delimiter);
        if (typeof found === "string" && found.startsWith("sdb://")) {
          throw new ExecutionError("config.get: sdb:// values are not supported. Put the value in pillar.");
        }
        if (found !== undefined) return deepCopy(found);
      }
      return named.default;
    },
  }),
  items: definePureFunction({
    doc: "Returns the whole configuration, with Salt's default for each option that isn't set.",
    params: {},
    run: (_named, facts) => deepCopy(optionsOf(facts)),
  }),
  option: definePureFunction({
    doc: "Looks a top-level key up in the configuration, grains and pillar. With wildcard=True, a glob of keys.",
    needsPillar,
    params: {
      value: text,
      default: optional(anyValue),
      omit_opts: omit,
      omit_grains: omit,
      omit_pillar: omit,
      omit_master: omit,
      omit_all: omit,
      wildcard: withDefault(flag, false),
    },
    run(named, facts) {
      if (!named.omit_opts && !named.omit_all) refuseWithheld(facts, [named.value], ":");
      const sources = named.omit_all ? [] : sourcesOf(facts, named);
      if (!named.wildcard) {
        const holder = sources.find((source) => source.has(named.value));
        return holder ? deepCopy(holder.get(named.value) ?? null) : (named.default ?? "");
      }
      const entries = sources.reverse().flatMap((source) => [...source]);
      const found = new Map(
        entries.filter(([key]) => typeof key === "string" && globMatches(named.value, key)),
      );
      return found.size > 0 ? deepCopy(found) : (named.default ?? found);
    },
  }),
};

function refuseWithheld(facts: Facts, path: Value, separator: string): void {
  if (!facts.isWithheld?.(path, separator)) return;
  throw new ExecutionError(
    "the master keeps that setting from templates, as a secret. Put the value in a pillar file, or rename the key.",
  );
}

function optionsOf({ opts }: Facts): Dict {
  return opts.get("__role") === "master" ? opts : addSaltDefaults(new Map(opts));
}

/** In order of precedence. */
function sourcesOf(facts: Facts, omitted: Omissions): Dict[] {
  return [
    !omitted.omit_opts && optionsOf(facts),
    !omitted.omit_grains && facts.grains,
    !omitted.omit_pillar && facts.pillar,
    !omitted.omit_master && facts.pillar.get("master"),
    MODULE_DEFAULTS,
  ].filter(isDict);
}
