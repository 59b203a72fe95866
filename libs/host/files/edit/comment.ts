import { type ArgumentsOf, ExecutionError } from "../../../execution/index.ts";
import { compilePattern, escapePattern } from "../patterns.ts";
import { textDiff } from "../text-diff.ts";
import { type Edit, editFile, linesOf } from "./edit-file.ts";
import type { commentParams } from "./params.ts";

type Arguments = ArgumentsOf<typeof commentParams>;

export interface CommentEdit extends Edit {
  /** The pattern without its flags and anchors. */
  readonly core: string;
  /** Whether the file held such a line in the wanted form already. */
  readonly wasPresent: boolean;
}

export async function toggleComments(
  path: string,
  direction: "comment" | "uncomment",
  { regex, char, backup }: Arguments,
  dryRun: boolean,
): Promise<CommentEdit> {
  if (char === "") throw new ExecutionError("'char' must not be empty");
  const [, flags = "", core = "", end = ""] = /^(\(\?[a-zA-Z]+\))?\^*(.*?)((?<!\\)\$)?$/s.exec(regex) ?? [];
  const mark = escapePattern(char);
  const after = (prefix: string, suffix: string) => compilePattern(`${flags}${prefix}(?:${core})${suffix}`);
  const lineEnd = end && "\\r?$";
  let wasPresent = false;
  const edit = await editFile(path, { dryRun, backup }, (body) => {
    const commenting = direction === "comment";
    const due = commenting ? after(`^(?!\\s*${mark})`, lineEnd) : after(`^${mark}\\s*`, lineEnd);
    const done = commenting ? after(mark, "") : after("^[ \\t]*", lineEnd);
    const toggle = (line: string) => (commenting ? char + line : stripLeading(line, char));
    const lines = linesOf(body);
    wasPresent = lines.some((line) => done.test(line));
    return lines.map((line) => (due.test(line) ? toggle(line) : line)).join("");
  });
  return { ...edit, core, wasPresent };
}

/** What the execution functions return: a diff of the changed lines alone, or `false`. */
export function changedLinesDiff({ before, after }: Edit): string | false {
  const [old, edited] = [linesOf(before), linesOf(after)];
  const differing = (lines: string[]) => lines.filter((_, at) => old[at] !== edited[at]).join("");
  return textDiff(differing(old), differing(edited)) || false;
}

/** Python's `lstrip`: drops any of `characters` from the start. */
export function stripLeading(line: string, characters: string): string {
  let start = 0;
  while (start < line.length && characters.includes(line.charAt(start))) start++;
  return line.slice(start);
}
