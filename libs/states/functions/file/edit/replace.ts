import {
  type ArgumentsOf,
  ExecutionError,
  either,
  flag,
  INVALID,
  integer,
  oneOf,
  optional,
  parameter,
  text,
  withDefault,
} from "../../../../execution/index.ts";
import { expandReplacement, type RegexFlags } from "../../../../targeting/index.ts";
import { compilePattern } from "../patterns.ts";
import { backupSuffix, editFile, reportEdit, terminated } from "./edit-file.ts";

/** Python's numbers for them. */
const FLAGS = { IGNORECASE: 2, LOCALE: 4, MULTILINE: 8, DOTALL: 16, UNICODE: 32, VERBOSE: 64, ASCII: 256 };
const FLAG_BITS = new Map(Object.entries({ ...FLAGS, I: 2, L: 4, M: 8, S: 16, U: 32, X: 64, A: 256 }));

const regexFlags = parameter<number>(`a number, or a list of ${Object.keys(FLAGS).join(", ")}`, (value) => {
  if (typeof value === "number") return Number.isInteger(value) && value >= 0 ? value : INVALID;
  let bits = 0;
  for (const name of Array.isArray(value) ? value : [value]) {
    const bit = typeof name === "string" ? FLAG_BITS.get(name.toUpperCase()) : undefined;
    if (bit === undefined) return INVALID;
    bits |= bit;
  }
  return bits;
});

export const replaceParams = {
  pattern: text,
  repl: text,
  count: withDefault(integer, 0),
  flags: withDefault(regexFlags, FLAGS.MULTILINE),
  // Only ever tuned Salt's reading: a pattern sees the whole file there too.
  bufsize: withDefault(either(integer, oneOf("file")), 1),
  append_if_not_found: withDefault(flag, false),
  prepend_if_not_found: withDefault(flag, false),
  not_found_content: optional(text),
  backup: backupSuffix,
  show_changes: withDefault(flag, true),
  ignore_if_missing: withDefault(flag, false),
  backslash_literal: withDefault(flag, false),
};

type Arguments = ArgumentsOf<typeof replaceParams>;

export async function replaceInFile(
  path: string,
  args: Arguments,
  dryRun: boolean,
): Promise<string | boolean> {
  if (args.append_if_not_found && args.prepend_if_not_found) {
    throw new ExecutionError("Only one of append and prepend_if_not_found is permitted");
  }
  const options = { dryRun, backup: args.backup, rawLineEnds: namesCarriageReturn(args.pattern) };
  return reportEdit(await editFile(path, options, (body) => replaceText(body, args)), args.show_changes);
}

export async function searchFile(path: string, args: Arguments): Promise<boolean> {
  let found = false;
  await editFile(path, { dryRun: true, rawLineEnds: namesCarriageReturn(args.pattern) }, (body) => {
    found = compilePattern(args.pattern, flagsOf(args.flags)).test(body);
    return body;
  });
  return found;
}

function namesCarriageReturn(pattern: string): boolean {
  return /\r|\\r|\\x0d|\\015/i.test(pattern);
}

function flagsOf(bits: number): RegexFlags {
  const has = (bit: number) => (bits & bit) !== 0;
  return {
    ignoreCase: has(FLAGS.IGNORECASE),
    multiline: has(FLAGS.MULTILINE),
    dotAll: has(FLAGS.DOTALL),
    verbose: has(FLAGS.VERBOSE),
    // Salt matches bytes, so its \w, \d and \s are ASCII.
    ascii: !has(FLAGS.UNICODE),
  };
}

function replaceText(body: string, args: Arguments): string {
  let [result, position, count] = ["", 0, 0];
  for (const match of body.matchAll(compilePattern(args.pattern, flagsOf(args.flags), "g"))) {
    result += body.slice(position, match.index);
    result += args.backslash_literal ? args.repl : expandReplacement(args.repl, match);
    position = match.index + match[0].length;
    if (++count === args.count) break;
  }
  if (count > 0) return result + body.slice(position);
  if (!args.append_if_not_found && !args.prepend_if_not_found) return body;

  const addition = `${args.not_found_content ?? args.repl}\n`;
  const fold = (lines: string) => (args.flags & FLAGS.IGNORECASE ? lines.toLowerCase() : lines);
  if (fold(`\n${body.replaceAll("\r\n", "\n")}\n`).includes(fold(`\n${addition}`))) return body;
  return args.prepend_if_not_found ? addition + body : terminated(body) + addition;
}
