import {
  anyValue,
  bindArguments,
  definePureFunction,
  ExecutionError,
  flag,
  InvalidArgumentsError,
  integer,
  listOf,
  mapping,
  oneOf,
  optional,
  type PureModule,
  text,
  withDefault,
} from "../../execution/index.ts";
import {
  type Dict,
  dumpJson,
  isTruthy,
  JsonError,
  MERGE_STRATEGIES,
  mergeDicts,
  parseJson,
  updateDict,
  type Value,
} from "../../python/index.ts";
import { dumpYaml, loadYaml, YamlError } from "../../yaml/index.ts";
import { bytes } from "../common/bytes.ts";
import { banner } from "./banner.ts";

const merge_lists = withDefault(flag, false);
const MERGING = {
  strategy: withDefault(oneOf(...MERGE_STRATEGIES), "smart"),
  // Only the yamlex renderer would change what `smart` means.
  renderer: withDefault(oneOf("yaml", "json", "jinja|yaml", "jinja|json", "yaml_jinja"), "yaml"),
  merge_lists,
};
const serializer = oneOf("json", "yaml");

export const pure: PureModule = {
  banner,
  update: definePureFunction({
    doc: "Merges upd into dest, in place.",
    params: { dest: mapping, upd: mapping, recursive_update: withDefault(flag, true), merge_lists },
    run({ dest, upd, ...named }) {
      if (named.recursive_update) return updateDict(dest, upd, { mergeLists: named.merge_lists });
      for (const [key, value] of upd) dest.set(key, value);
      return dest;
    },
  }),
  merge: definePureFunction({
    doc: "Merges two mappings into a new one.",
    params: { obj_a: mapping, obj_b: mapping, ...MERGING },
    run: (named) => mergeDicts(named.obj_a, named.obj_b, named.strategy, { mergeLists: named.merge_lists }),
  }),
  merge_all: definePureFunction({
    doc: "Merges a list of mappings into a new one, in order.",
    params: { lst: listOf(mapping), ...MERGING },
    run: (named) =>
      named.lst.reduce(
        (merged, next) => mergeDicts(merged, next, named.strategy, { mergeLists: named.merge_lists }),
        new Map(),
      ),
  }),
  serialize: definePureFunction({
    doc: "Writes a value as json or yaml.",
    params: { serializer, obj: anyValue },
    varkwargs: "options",
    run: (named, _, { kwargs }) => (named.serializer === "json" ? asJson : asYaml)(named.obj, kwargs),
  }),
  deserialize: definePureFunction({
    doc: "Reads json or yaml text.",
    params: { serializer, stream_or_string: bytes },
    run(named) {
      try {
        return (named.serializer === "json" ? parseJson : loadYaml)(named.stream_or_string.toString());
      } catch (error) {
        if (!(error instanceof JsonError || error instanceof YamlError)) throw error;
        throw new ExecutionError(error.message, { cause: error });
      }
    },
  }),
  boolstr: definePureFunction({
    doc: "Gives one of two texts, by the truth of a value.",
    params: { value: anyValue, true: withDefault(anyValue, "true"), false: withDefault(anyValue, "false") },
    run: (named) => (isTruthy(named.value) ? named.true : named.false),
  }),
};

const JSON_OPTIONS = {
  indent: optional(integer),
  sort_keys: withDefault(flag, false),
  ensure_ascii: withDefault(flag, false),
  separators: optional(listOf(text)),
};

function asJson(value: Value, kwargs: Dict): string {
  const { named } = bindArguments({ params: JSON_OPTIONS }, [], kwargs);
  if (named.separators && named.separators.length !== 2) {
    throw new InvalidArgumentsError("'separators' must be a list of two texts");
  }
  return dumpJson(value, {
    indent: named.indent,
    sortKeys: named.sort_keys,
    ensureAscii: named.ensure_ascii,
    separators: named.separators as [string, string] | undefined,
  });
}

const YAML_OPTIONS = {
  default_flow_style: optional(flag),
  indent: optional(integer),
  width: optional(integer),
  sort_keys: withDefault(flag, true),
  allow_unicode: withDefault(flag, false),
  explicit_start: withDefault(flag, false),
};

function asYaml(value: Value, kwargs: Dict): string {
  const { named } = bindArguments({ params: YAML_OPTIONS }, [], kwargs);
  const written = dumpYaml(value, {
    flowStyle: named.default_flow_style,
    indent: named.indent,
    width: named.width,
    sortKeys: named.sort_keys,
    allowUnicode: named.allow_unicode,
  });
  return (named.explicit_start ? "---\n" : "") + written.replace(/\n(\.\.\.\n)?$/, "");
}
