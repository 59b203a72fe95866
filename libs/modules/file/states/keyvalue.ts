import {
  type ArgumentsOf,
  anyValue,
  defineState,
  ExecutionError,
  flag,
  integer,
  mapping,
  NotThereError,
  optional,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { changed, unchanged } from "../../../execution/state-outcome.ts";
import { editFile, linesOf, stripLeading, terminated } from "../../../host/files/edit/index.ts";
import { requireAbsolute, statOf } from "../../../host/files/index.ts";
import { readable } from "../../../host/system/index.ts";
import { type Dict, dict, pythonStr, typeName } from "../../../python/index.ts";

const params = {
  name: text,
  key: optional(text),
  value: optional(anyValue),
  key_values: optional(mapping),
  separator: withDefault(text, "="),
  append_if_not_found: withDefault(flag, false),
  prepend_if_not_found: withDefault(flag, false),
  show_changes: withDefault(flag, true),
  ignore_if_missing: withDefault(flag, false),
  count: withDefault(integer, 1),
  uncomment: optional(text),
  key_ignore_case: withDefault(flag, false),
  value_ignore_case: withDefault(flag, false),
};

type Arguments = ArgumentsOf<typeof params>;

/** What an edit did, in the notation that Salt uses for this state. */
interface Log {
  diff: string[];
  count: number;
}

export const keyvalue = defineState({
  doc: "Sets keys in a file of key and value lines.",
  strict: true,
  lacks: { search_only: false },
  params,
  async apply(args, context) {
    const path = requireAbsolute(args.name);
    const pairs = wantedPairs(args);
    if (!statOf(path)) {
      if (args.ignore_if_missing) return unchanged(`unable to open ${path}`);
      throw new NotThereError(`unable to open ${path}`);
    }
    const log: Log = { diff: [], count: 0 };
    await editFile(path, { dryRun: context.test }, (body) => setPairs(body, pairs, args, log));
    if (log.count === 0) return unchanged("");
    const comment = context.test
      ? `File ${path} is set to be changed (${log.count} lines)`
      : `Changed ${log.count} lines`;
    return changed(
      context,
      comment,
      dict({ diff: args.show_changes ? readable(log.diff.join("")) : "<show_changes=False>" }),
    );
  },
});

function wantedPairs({ key, value, key_values, separator }: Arguments): Dict {
  if (separator === "") throw new ExecutionError("'separator' must not be empty");
  if (key !== undefined && value !== undefined) {
    if (key_values) throw new ExecutionError("file.keyvalue can not combine key_values with key and value");
    return new Map([[key, value]]);
  }
  if (!key_values?.size)
    throw new ExecutionError("file.keyvalue key and value not supplied and key_values is empty");
  return key_values;
}

function setPairs(body: string, pairs: Dict, args: Arguments, log: Log): string {
  const { separator } = args;
  const foldKey = (key: string) => (args.key_ignore_case ? key.toLowerCase() : key);
  const foldValue = (value: string) => (args.value_ignore_case ? value.toLowerCase() : value).trim();
  const wanted = new Map(
    Array.from(pairs, ([key, value]) => [foldKey(pythonStr(key)), { key, value, seen: 0 }]),
  );
  const lines = linesOf(body).map((line) => {
    const active = stripLeading(line, args.uncomment ?? " \t");
    const split = active.indexOf(separator);
    const pair = split < 0 ? undefined : wanted.get(foldKey(active.slice(0, split)));
    if (!pair) return line;
    const disabled = args.uncomment !== undefined && active !== line;
    const surplus = args.count >= 0 && pair.seen >= args.count;
    if (disabled && surplus) return line;
    pair.seen++;
    const value = pythonStr(pair.value);
    const valueAt = split + separator.length;
    if (!disabled && !surplus && foldValue(active.slice(valueAt)) === foldValue(value)) return line;
    const replacement = surplus ? "" : `${active.slice(0, valueAt)}${value}\n`;
    const note = typeof pair.value === "string" ? "" : ` (from ${typeName(pair.value)} type)`;
    log.diff.push(`- ${terminated(line)}`, replacement && `+ ${replacement.slice(0, -1)}${note}\n`);
    log.count++;
    return replacement;
  });

  const absent = [...wanted.values()].filter(({ seen }) => seen === 0 && args.count !== 0);
  const added = absent.map(({ key, value }) => `${pythonStr(key)}${separator}${pythonStr(value)}\n`);
  const edited = lines.join("");
  if (added.length === 0 || !(args.append_if_not_found || args.prepend_if_not_found)) return edited;
  log.count += added.length;
  if (args.append_if_not_found) {
    log.diff.push("- <EOF>\n", ...added.map((line) => `+ ${line}`), "+ <EOF>\n");
    return terminated(edited) + added.join("");
  }
  added.reverse();
  log.diff.unshift("  <SOF>\n", ...added.map((line) => `+ ${line}`));
  return added.join("") + edited;
}
