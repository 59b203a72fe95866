import { isUtf8 } from "node:buffer";
import { compareKeys, type Dict, pythonStr, type Value, wrapLine } from "../python/index.ts";
import { printable, printableLine } from "./printable.ts";

/** Where Python's `splitlines` breaks, besides at a newline. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these end a line
const OTHER_LINE_BREAKS = /\r\n?|[\v\f\x1c-\x1e\x85\u2028\u2029]/g;

/** Python's `str`, except that bytes which are UTF-8 show as their text. */
export function textOf(value: Value): string {
  return value instanceof Uint8Array && isUtf8(value) ? Buffer.from(value).toString() : pythonStr(value);
}

export function shown(value: Value): string {
  return printable(textOf(value));
}

export function shownName(value: Value): string {
  return printableLine(textOf(value));
}

/** Each line of the text made printable and wrapped in `before` and `after`; nothing for an empty text. */
export function framedLines(text: string, before: string, after = "", beforeFirst = before): string[] {
  if (text === "") return [];
  const lines = printable(text.replace(OTHER_LINE_BREAKS, "\n")).split("\n");
  if (lines.at(-1) === "") lines.pop();
  return [beforeFirst + lines.join(`${after}\n${before}`) + after];
}

/** In Python's order, or by their text where Python can't compare them. */
export function sortedValues(values: Iterable<Value>): Value[] {
  const items = [...values];
  const comparable = items.every((item) => compareKeys(items[0] ?? null, item) !== undefined);
  return items.sort((a, b) => (comparable ? compareKeys(a, b) : compareKeys(textOf(a), textOf(b))) ?? 0);
}

export function sortedEntries(dict: Dict): [Value, Value][] {
  return sortedValues(dict.keys()).map((key) => [key, dict.get(key) ?? null]);
}

export function lengthOf(text: string): number {
  return text.length - (text.match(/[\ud800-\udbff][\udc00-\udfff]/g)?.length ?? 0);
}

type Alignment = "left" | "right" | "center" | "centerLeft";

export function align(text: string, width: number, alignment: Alignment): string {
  const room = Math.max(0, width - lengthOf(text));
  // Python's `center` puts the odd space first when the width is odd too; its `format` never does.
  const left = { left: 0, right: room, centerLeft: room >> 1, center: (room >> 1) + (room & width & 1) }[
    alignment
  ];
  return " ".repeat(left) + text + " ".repeat(room - left);
}

/** `toFixed`, with an exact tie going to the even digit as in Python. */
export function fixed(value: number, digits: number): string {
  const tieAboveEven = new RegExp(`^(.*\\.\\d{${digits - 1}}[02468])50*$`).exec(value.toFixed(60));
  return tieAboveEven?.[1] ?? value.toFixed(digits);
}

/** Fills lines of at most `width` characters, breaking at spaces and after hyphens. */
export function fillParagraph(text: string, width: number): string[] {
  return wrapLine(text.replace(/[\t\n]/g, " "), width, true, true);
}
