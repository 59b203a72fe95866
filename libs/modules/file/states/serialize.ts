import {
  type ArgumentsOf,
  anyValue,
  bindArguments,
  defineState,
  ExecutionError,
  flag,
  integer,
  listOf,
  mapping,
  oneOf,
  optional,
  type ParameterList,
  parameter,
  type StateContext,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { unchanged } from "../../../execution/state-outcome.ts";
import {
  encodeText,
  encodingParams,
  minionBackup,
  ownerParams,
  readBounded,
  requireAbsolute,
  resolveOwner,
  statOf,
} from "../../../host/files/index.ts";
import type { Content } from "../../../host/sources/index.ts";
import { fileMode, outputLines, requireCodec } from "../../../host/system/index.ts";
import {
  CodecError,
  type Dict,
  dict,
  dumpJson,
  isDict,
  isEqual,
  isTruthy,
  JsonError,
  mergeDicts,
  parseJson,
  prettyPrint,
  pythonStr,
  shellQuote,
  traverse,
  typeName,
  type Value,
} from "../../../python/index.ts";
import { dumpYaml, loadYaml, YamlError } from "../../../yaml/index.ts";
import { checkContent, checkParams } from "./check-command.ts";
import { convergeFile } from "./converge.ts";
import { writeIni, writeToml } from "./text-formats.ts";
import { dumpKeepingSpelling } from "./yaml-spelling.ts";

const FORMAT_NAMES = oneOf("yaml", "json", "toml", "configparser", "keyvalue", "python");
const formatName = optional(
  parameter(FORMAT_NAMES.expects, (value) => FORMAT_NAMES.convert(pythonStr(value).toLowerCase())),
);

const params = {
  name: text,
  dataset: optional(anyValue),
  dataset_pillar: optional(text),
  ...ownerParams,
  mode: optional(fileMode),
  backup: minionBackup,
  makedirs: withDefault(flag, false),
  show_changes: withDefault(flag, true),
  create: withDefault(flag, true),
  merge_if_exists: withDefault(flag, false),
  ...encodingParams,
  serializer: formatName,
  formatter: formatName,
  serializer_opts: optional(listOf(mapping)),
  deserializer_opts: optional(listOf(mapping)),
  ...checkParams,
};

type Arguments = ArgumentsOf<typeof params>;

interface Format {
  /** Without it, nothing can be merged into a file. */
  read?(body: string, args: Arguments): Value;
  /** `old` is the text that `data` was merged into. */
  write(data: Value, args: Arguments, old?: string): string;
}

function optionsOf<P extends ParameterList>(known: P, written: Dict[] | undefined): ArgumentsOf<P> {
  const given: Dict = new Map(written?.flatMap((options) => [...options]));
  return bindArguments({ params: known }, [], given).named;
}

function withoutOptions<Given, Result>(
  convert: (given: Given) => Result,
  kind: "serializer_opts" | "deserializer_opts",
) {
  return (given: Given, args: Arguments) => {
    optionsOf({}, args[kind]);
    return convert(given);
  };
}

const pairParams = { separator: withDefault(text, "="), quoting: optional(flag) };
const sortKeys = withDefault(flag, true);

const FORMATS = new Map<string, Format>()
  .set("json", {
    read: withoutOptions(parseJson, "deserializer_opts"),
    write(data, args) {
      const known = {
        indent: optional(integer),
        sort_keys: sortKeys,
        ensure_ascii: withDefault(flag, false),
        separators: optional(listOf(text)),
      };
      const options = optionsOf(known, args.serializer_opts);
      const indentGiven = args.serializer_opts?.some((given) => given.has("indent"));
      const [comma = ",", colon = ": "] = options.separators ?? [];
      const ensureAscii = options.ensure_ascii;
      const indent = indentGiven ? options.indent : 2;
      return `${dumpJson(data, { indent, sortKeys: options.sort_keys, ensureAscii, separators: [comma, colon] })}\n`;
    },
  })
  .set("yaml", {
    read: withoutOptions(loadYaml, "deserializer_opts"),
    write(data, args, old) {
      const options = optionsOf(
        {
          default_flow_style: withDefault(flag, false),
          indent: optional(integer),
          width: optional(integer),
          sort_keys: sortKeys,
          allow_unicode: withDefault(flag, args.encoding !== undefined),
          explicit_start: withDefault(flag, false),
          explicit_end: withDefault(flag, false),
        },
        args.serializer_opts,
      );
      const { indent, width, default_flow_style: flowStyle, allow_unicode: allowUnicode } = options;
      const dump = (value: Value) =>
        dumpYaml(value, { flowStyle, indent, width, allowUnicode, sortKeys: options.sort_keys });
      const body = old === undefined ? dump(data) : dumpKeepingSpelling(old, data, dump);
      const inBlocks = !flowStyle && (isDict(data) || Array.isArray(data)) && isTruthy(data);
      const start = options.explicit_start ? `---${inBlocks ? "\n" : " "}` : "";
      return start + body.replace(/\n\.\.\.\n$/, "\n") + (options.explicit_end ? "...\n" : "");
    },
  })
  .set("toml", { write: withoutOptions((data: Value) => `${writeToml(data)}\n`, "serializer_opts") })
  .set("configparser", { write: withoutOptions((data: Value) => `${writeIni(data)}\n`, "serializer_opts") })
  .set("python", {
    write: withoutOptions((data: Value) => `${prettyPrint(parseJson(dumpJson(data)))}\n`, "serializer_opts"),
  })
  .set("keyvalue", {
    read(body, args) {
      const { separator, quoting } = optionsOf(pairParams, args.deserializer_opts);
      const pairs = outputLines(body.replaceAll("\r\n", "\n")).map((line): [Value, Value] => {
        const [key = "", ...rest] = line.split(separator);
        if (rest.length === 0)
          throw new ExecutionError(`Failed to deserialize existing data: a line has no '${separator}'`);
        const value = rest.join(separator);
        return [key, quoting === false ? value.replace(/^(["'])(.*)\1$/, "$2") : value];
      });
      return new Map(pairs);
    },
    write(data, args) {
      const { separator, quoting, line_ending } = optionsOf(
        { ...pairParams, line_ending: withDefault(text, "\n") },
        args.serializer_opts,
      );
      if (!isDict(data)) throw new ExecutionError("The keyvalue serializer needs a mapping.");
      const lines = Array.from(
        data,
        ([key, value]) =>
          pythonStr(key) + separator + (quoting ? shellQuote(pythonStr(value)) : pythonStr(value)),
      );
      return `${lines.join(line_ending)}\n`;
    },
  });

export const serialize = defineState({
  doc: "Keeps data in a file, as YAML, JSON, TOML or another format.",
  params,
  async apply(args, context) {
    const path = requireAbsolute(args.name);
    const present = statOf(path)?.isFile();
    if (!args.create && !present) return unchanged(`File ${path} is not present and is not set for creation`);
    const format = chosenFormat(args);
    const dataset = await chosenDataset(args, context);
    const body = args.merge_if_exists && present ? await readText(path, args) : "";
    const existing = parse(body, format, args);
    if (existing !== null && !(isDict(existing) && isDict(dataset)) && !isEqual(existing, dataset)) {
      throw new ExecutionError(
        `Cannot merge a ${typeName(dataset)} into the ${typeName(existing)} in ${path}: both must be mappings. To replace it, drop merge_if_exists.`,
      );
    }
    const merged = isDict(existing) && isDict(dataset) ? mergeDicts(existing, dataset, "recurse") : dataset;
    // A file that holds the data already keeps its own layout and comments.
    const content =
      existing !== null && isEqual(existing, merged)
        ? undefined
        : encodeText(format.write(merged, args, existing === null ? undefined : body), args);
    const permissions = { ...(await resolveOwner(args, context)), mode: args.mode };
    const check = (proposed: Content) => checkContent(proposed, permissions, args, context);
    const { makedirs, backup, show_changes: showChanges } = args;
    const outcome = await convergeFile(
      { path, content, permissions, makedirs, backup, showChanges, check },
      context,
    );
    if (!outcome.changes) return content ? outcome : unchanged(`The file ${path} is in the correct state`);
    if (content && showChanges && isDict(existing) && isDict(merged))
      outcome.changes.set("diff", differences(existing, merged));
    return context.test
      ? { ...outcome, comment: `Dataset will be serialized and stored into ${path}` }
      : outcome;
  },
});

function chosenFormat({ serializer, formatter, merge_if_exists }: Arguments): Format {
  if (serializer && formatter) throw new ExecutionError("Only one of serializer and formatter are allowed");
  const name = serializer ?? formatter ?? "yaml";
  const format = FORMATS.get(name);
  if (!format || (merge_if_exists && !format.read))
    throw new ExecutionError(`Brine can't read ${name}, so it can't merge into it. Drop merge_if_exists.`);
  return format;
}

async function chosenDataset(
  { dataset, dataset_pillar: key }: Arguments,
  context: StateContext,
): Promise<Value> {
  if (dataset !== undefined && key)
    throw new ExecutionError("Only one of 'dataset' and 'dataset_pillar' is permitted");
  const chosen = key ? traverse(await context.pillar(), key) : dataset;
  if (chosen !== undefined && chosen !== null) return chosen;
  throw new ExecutionError(
    key ? `Pillar ${key} does not exist` : "Neither 'dataset' nor 'dataset_pillar' was defined",
  );
}

async function readText(path: string, { encoding = "utf-8" }: Arguments): Promise<string> {
  try {
    return requireCodec(encoding).decode(await readBounded(path), "strict");
  } catch (error) {
    if (!(error instanceof CodecError)) throw error;
    throw new ExecutionError(
      `${path} is not in ${encoding}, so a merge would corrupt it. Give its 'encoding'.`,
    );
  }
}

function parse(body: string, format: Format, args: Arguments): Value {
  try {
    return (body.trim() === "" ? null : format.read?.(body, args)) ?? null;
  } catch (error) {
    if (!(error instanceof JsonError || error instanceof YamlError)) throw error;
    throw new ExecutionError(`Failed to deserialize existing data: ${error.message}`);
  }
}

/** The keys that a merge added or changed, each as `{old, new}`. */
function differences(before: Dict, after: Dict): Dict {
  const found: Dict = new Map();
  for (const [key, value] of after) {
    const old = before.get(key);
    if (isEqual(old, value)) continue;
    const leaf = dict({ old: old === undefined ? "<_null_>" : old, new: value });
    found.set(key, isDict(old) && isDict(value) ? differences(old, value) : leaf);
  }
  return found;
}
