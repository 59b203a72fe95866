import { type ArgumentsOf, ExecutionError, NotThereError } from "../../../execution/index.ts";
import { compilePattern } from "../patterns.ts";
import { editFile, linesOf, reportEdit, terminated } from "./edit-file.ts";
import type { lineParams } from "./params.ts";

type Arguments = ArgumentsOf<typeof lineParams>;
type Mode = (lines: string[], content: string, args: Arguments) => string[];

const MODES = new Map<string, Mode>(Object.entries({ delete: remove, replace, insert, ensure }));

/** Checks the arguments, and gives the edit that they ask for. */
export function lineEditor(args: Arguments): (body: string) => string {
  if (!args.mode) throw new ExecutionError("Mode was not defined. How to process the file?");
  const mode = MODES.get(args.mode.toLowerCase());
  if (!mode) throw new ExecutionError(`Unknown mode: "${args.mode}". Use ensure, replace, delete or insert.`);
  if (mode !== remove && args.content === undefined) {
    throw new ExecutionError("Content can only be empty if mode is ['delete']");
  }
  return (body) => {
    const lines = mode(linesOf(body), args.content ?? "", args);
    const ownLast = body.slice(body.lastIndexOf("\n") + 1);
    const unterminated = body !== "" && !body.endsWith("\n");
    const last = unterminated ? (lines.pop() ?? "") : "";
    return (
      lines
        .map((line) => (line.endsWith("\n") ? line : `${line === ownLast ? line : line.trimEnd()}\n`))
        .join("") + last
    );
  };
}

export async function editLine(path: string, args: Arguments, dryRun: boolean): Promise<string | boolean> {
  const now = new Date();
  const localTime = new Date(now.getTime() - now.getTimezoneOffset() * 60_000);
  const backup = args.backup ? `.${localTime.toISOString().slice(0, 19).replace(/\D/g, "-")}` : "";
  return reportEdit(await editFile(path, { dryRun, backup }, lineEditor(args)), args.show_changes) || false;
}

/** A line matches a pattern as a regular expression, or by holding its very text. */
function matcher(pattern: string | undefined): (line: string) => boolean {
  if (!pattern) return () => false;
  const regex = compilePattern(pattern, { dotAll: true });
  return (line) => line.includes(pattern) || regex.test(line.replace(/\r\n$/, "\n"));
}

function remove(lines: string[], content: string, { match, before, after }: Arguments): string[] {
  if (match || before !== undefined || after !== undefined || content.trim() === "") {
    const matches = matcher(match);
    return lines.filter((line) => !matches(line));
  }
  // Content is text, never a pattern: it names whole lines.
  const length = linesOf(content).length;
  const kept: string[] = [];
  for (const line of lines) {
    kept.push(line);
    if (standsAt(kept, kept.length - length, content)) kept.length -= length;
  }
  return kept;
}

function replace(lines: string[], content: string, args: Arguments): string[] {
  const matches = matcher(args.match);
  const wanted = linesOf(terminated(content));
  for (const [at, line] of lines.entries()) {
    if (!matches(line)) continue;
    if (wanted.length > 1 && wanted.some((_, offset) => standsAt(lines, at - offset, content))) break;
    lines[at] =
      indentedLike(line, content, args) + (line.endsWith("\r\n") && !content.endsWith("\n") ? "\r\n" : "");
    // Once the new line matches, it shields the later ones from this run and the next.
    if (wanted.some(matches)) break;
  }
  return lines;
}

function insert(lines: string[], content: string, args: Arguments): string[] {
  if (args.location) {
    if (standsWithin(lines, 0, lines.length, content)) return lines;
    if (args.location === "start") return [content, ...lines];
    return [...lines, indentedLike(lines.at(-1)?.endsWith("\n") ? "" : lines.at(-1), content, args)];
  }
  if (args.before === undefined && args.after === undefined) {
    throw new ExecutionError('On insert either "location" or "before/after" conditions are required.');
  }
  const { before, after } = anchors(lines, content, args);
  if (before === undefined) {
    if (after === undefined) throw new NotThereError("Neither before or after was found in file");
    return putAfter(lines, after, content, args);
  }
  const from = after === undefined || after >= before ? before - linesOf(content).length : after + 1;
  if (standsWithin(lines, from, before, content)) return lines;
  return lines.toSpliced(before, 0, indentedLike(lines[before], content, args));
}

function ensure(lines: string[], content: string, args: Arguments): string[] {
  const { before, after } = anchors(lines, content, args);
  if (before !== undefined && after !== undefined) {
    const gap = before - after - 1;
    if (gap === 0 || gap === 1)
      return lines.toSpliced(after + 1, gap, indentedLike(lines[after], content, args));
    if (standsWithin(lines, after + 1, before, content)) return lines;
    throw new ExecutionError('Found more than one line between boundaries "before" and "after".');
  }
  if (after !== undefined) return putAfter(lines, after, content, args);
  if (before === undefined) {
    throw new NotThereError(
      "Wrong conditions? Unable to ensure line without knowing where to put it before and/or after.",
    );
  }
  if (standsAt(lines, before - Math.max(linesOf(content).length, 1), content)) return lines;
  return lines.toSpliced(before, 0, indentedLike(lines[before - 1], content, args));
}

function putAfter(lines: string[], at: number, content: string, args: Arguments): string[] {
  return standsAt(lines, at + 1, content)
    ? lines
    : lines.toSpliced(at + 1, 0, indentedLike(lines[at], content, args));
}

/** The one line that each of `before` and `after` picks. The line that an earlier run added is no rival. */
function anchors(lines: string[], content: string, args: Arguments): { before?: number; after?: number } {
  const own = new Set(linesOf(content).map((line) => line.trim()));
  const find = (key: "before" | "after") => {
    const matches = matcher(args[key]);
    const all = lines.flatMap((line, at) => (matches(line) ? [at] : []));
    const found = all.length > 1 ? all.filter((at) => !own.has(lines[at]?.trim() ?? "")) : all;
    if (all.length > 1 && found.length !== 1) {
      throw new ExecutionError(`Found more than expected occurrences in "${key}" expression`);
    }
    return found[0];
  };
  return { after: find("after"), before: find("before") };
}

function standsAt(lines: string[], at: number, content: string): boolean {
  return linesOf(content || "\n").every((line, offset) => lines[at + offset]?.trim() === line.trim());
}

function standsWithin(lines: string[], from: number, to: number, content: string): boolean {
  for (let at = Math.min(from, to - 1); at < to; at++) if (standsAt(lines, at, content)) return true;
  return false;
}

function indentedLike(model: string | undefined, content: string, { indent }: Arguments): string {
  return indent ? (model?.match(/^[ \t]*/)?.[0] ?? "") + content.trimStart() : content;
}
