import { refuse } from "../errors.ts";
import { joinText, MAX_ITEMS, repeatText, reserveItems, spendOnItems } from "../limits.ts";
import { asText, characters } from "../values/coerce.ts";
import { pad } from "../values/format-spec.ts";
import type { Item } from "../values/item.ts";

const LINE_BREAKS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029";
const LINE = new RegExp(`([^${LINE_BREAKS}]*)(\r\n|[${LINE_BREAKS}]|$)`, "g");
const SPACES = `${LINE_BREAKS} \t\x1f\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000`;
const WORD = new RegExp(`[^${SPACES}]+`, "g");

export function isSpace(character: string): boolean {
  return SPACES.includes(character);
}

export function strip(text: string, unwanted: Item, sides: "left" | "right" | "both"): string {
  const set = unwanted === null ? SPACES : asText(unwanted);
  const letters = characters(text);
  let [start, end] = [0, letters.length];
  while (sides !== "right" && start < end && set.includes(letters[start] as string)) start++;
  while (sides !== "left" && start < end && set.includes(letters[end - 1] as string)) end--;
  const kept = letters.slice(start, end);
  return typeof kept === "string" ? kept : kept.join("");
}

export function splitLines(text: string, keepEnds = false): string[] {
  const lines = [];
  for (const [whole, line = ""] of text.matchAll(LINE)) {
    spendOnItems(4);
    if (whole) lines.push(keepEnds ? whole : line);
  }
  return lines;
}

export function split(text: string, separator: Item, limit: number): string[] {
  if (separator === null) return splitWords(text, limit);
  const mark = asText(separator) || refuse("needs a separator that is not empty");
  const parts = text.split(mark, MAX_ITEMS + 1);
  reserveItems(parts.length);
  return limit < 0 || parts.length <= limit
    ? parts
    : [...parts.slice(0, limit), parts.slice(limit).join(mark)];
}

function splitWords(text: string, limit: number): string[] {
  const words = [];
  for (const match of text.matchAll(WORD)) {
    spendOnItems(4);
    if (words.length === limit) return [...words, text.slice(match.index)];
    words.push(match[0]);
  }
  return words;
}

export function reverseText(text: string): string {
  spendOnItems(text.length);
  return Array.from(text).reverse().join("");
}

export function replace(text: string, old: string, replacement: string, limit: number): string {
  if (old !== "") return joinText(split(text, old, limit), replacement);
  reserveItems(text.length);
  const gaps = ["", ...text, ""];
  if (limit < 0 || limit >= gaps.length) return joinText(gaps, replacement);
  return joinText([...gaps.slice(0, limit), gaps.slice(limit).join("")], replacement);
}

export function capitalize(text: string): string {
  const [first = ""] = text;
  const [initial = "", ...rest] = first.toUpperCase();
  return initial + (rest.join("") + text.slice(first.length)).toLowerCase();
}

export function titleCase(text: string): string {
  return text.replace(/\p{Cased}+/gu, capitalize);
}

export function isLower(text: string): boolean {
  return /\p{Lowercase}/u.test(text) && !/[\p{Uppercase}\p{Lt}]/u.test(text);
}

export function isUpper(text: string): boolean {
  return /\p{Uppercase}/u.test(text) && !/[\p{Lowercase}\p{Lt}]/u.test(text);
}

/** When the padding is odd, Python puts the spare character on the left only if the width is odd too. */
export function center(text: string, width: number, fill: string): string {
  const gap = width - characters(text).length;
  return pad(gap > 0 && gap % 2 === 1 && width % 2 === 1 ? fill + text : text, width, fill, "^");
}

export function expandTabs(text: string, size: number): string {
  let column = 0;
  return text.replace(/[^\t\r\n]+|./gs, (part) => {
    const shown = part === "\t" ? repeatText(" ", size > 0 ? size - (column % size) : 0) : part;
    column = part === "\r" || part === "\n" ? 0 : column + characters(shown).length;
    return shown;
  });
}
