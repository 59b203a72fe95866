import type { CodeRange } from "./tree.ts";
import { writeCode, writeRanges } from "./writer.ts";

const GLOB_TOKEN = /\[(?:!.|[^!])[^\]]*\]|./gsu;

/** Python's `fnmatchcase` as a regex over the whole text. Its time is at most pattern length × text length. */
export function globToRegExp(pattern: string): RegExp {
  const [head = "", ...pieces] = splitAtStars(pattern);
  const tail = pieces.pop();
  // The first place where a middle piece fits is always good enough, and a look-ahead never backtracks.
  const middle = pieces.filter(Boolean).map((piece, at) => `(?=(.*?${piece}))(?:\\${at + 1})`);
  return new RegExp(`^${head}${middle.join("")}${tail === undefined ? "" : `.*${tail}`}$`, "su");
}

export function globMatches(pattern: string, text: string): boolean {
  return compileGlob(pattern)(text);
}

/** For testing many texts against one glob. */
export function compileGlob(pattern: string): (text: string) => boolean {
  if (isLiteralGlob(pattern)) return (text) => text === pattern;
  const prefix = pattern.slice(0, -1);
  if (pattern.endsWith("*") && isLiteralGlob(prefix)) return (text) => text.startsWith(prefix);
  const regex = globToRegExp(pattern);
  return (text) => regex.test(text);
}

export function isLiteralGlob(pattern: string): boolean {
  return !/[*?[]/.test(pattern);
}

/** The glob's single characters and whole `[...]` classes. */
export function globTokens(pattern: string): string[] {
  return pattern.match(GLOB_TOKEN) ?? [];
}

function splitAtStars(pattern: string): string[] {
  const pieces = [""];
  for (const token of globTokens(pattern)) {
    pieces.push(token === "*" ? "" : pieces.pop() + writeToken(token));
  }
  return pieces;
}

function writeToken(token: string): string {
  if (token === "?") return ".";
  if (token === "[" || !token.startsWith("[")) return writeCode(token.codePointAt(0) ?? 0);
  const negated = token.startsWith("[!");
  const ranges: CodeRange[] = [];
  for (const [, first = "", last = first] of token.slice(negated ? 2 : 1, -1).matchAll(/(.)(?:-(.))?/gsu)) {
    const range = [first.codePointAt(0) ?? 0, last.codePointAt(0) ?? 0] as const;
    if (range[0] <= range[1]) ranges.push(range);
  }
  return `[${negated ? "^" : ""}${writeRanges(ranges)}]`;
}
