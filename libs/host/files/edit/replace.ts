import { type ArgumentsOf, ExecutionError } from "../../../execution/index.ts";
import { expandReplacement, type RegexFlags } from "../../../python/index.ts";
import { compilePattern } from "../patterns.ts";
import { FLAGS, flagsOf } from "../regex-flags.ts";
import { editFile, reportEdit, terminated } from "./edit-file.ts";
import type { replaceParams } from "./params.ts";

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
    found = compilePattern(args.pattern, editingFlags(args.flags)).test(body);
    return body;
  });
  return found;
}

function namesCarriageReturn(pattern: string): boolean {
  return /\r|\\r|\\x0d|\\015/i.test(pattern);
}

/** Salt's editor matches bytes, so its \w, \d and \s are ASCII. */
function editingFlags(bits: number): RegexFlags {
  return { ...flagsOf(bits), ascii: (bits & FLAGS.UNICODE) === 0 };
}

function replaceText(body: string, args: Arguments): string {
  let [result, position, count] = ["", 0, 0];
  for (const match of body.matchAll(compilePattern(args.pattern, editingFlags(args.flags), "g"))) {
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
