import { compareKeys } from "./key-order.ts";
import { type Dict, typeName, type Value } from "./model.ts";
import { pythonRepr } from "./python-text.ts";

const WIDTH = 80;

// biome-ignore lint/suspicious/noControlCharactersInRegex: Python ends lines at these
const AFTER_LINE = /(?<=[\n\v\f\x1c-\x1e\x85\u2028\u2029]|\r(?!\n))/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: Python counts these as whitespace
const WORD = /[^\p{White_Space}\x1c-\x1f]*[\p{White_Space}\x1c-\x1f]*/gu;

/** Python's `pprint.pformat`: sorted keys, and one member a line where 80 columns aren't enough. */
export function prettyPrint(value: Value): string {
  return layOut(withSortedKeys(value), 0, 0);
}

function withSortedKeys(value: Value): Value {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!(value instanceof Map)) return value;
  const entries = [...value].sort(([a], [b]) => compareKeys(a, b) ?? (typeName(a) < typeName(b) ? -1 : 1));
  return new Map(entries.map(([key, item]) => [key, withSortedKeys(item)]));
}

/** Lays out a value that starts at `column`, keeping `reserved` columns for what follows it. */
function layOut(value: Value, column: number, reserved: number): string {
  const flat = pythonRepr(value);
  if (fits(flat, WIDTH - column - reserved)) return flat;
  if (Array.isArray(value)) {
    const items = value.map((item, at) =>
      layOut(item, column + 1, at === value.length - 1 ? reserved + 1 : 1),
    );
    return `[${items.join(`,${newLine(column + 1)}`)}]`;
  }
  if (value instanceof Map) return layOutDict(value, column + 1, reserved + 1);
  if (typeof value !== "string" && !(value instanceof Uint8Array)) return flat;
  // Only at the root do the pieces need parentheses of their own.
  const bracket = column === 0 ? 1 : 0;
  const room = WIDTH - column - bracket;
  const split =
    typeof value === "string"
      ? splitText(value, room, reserved + bracket)
      : splitBytes(value, room, reserved + bracket);
  if (split.length <= 1) return flat;
  const joined = split.join(newLine(column + bracket));
  return bracket ? `(${joined})` : joined;
}

function layOutDict(dict: Dict, column: number, reserved: number): string {
  const entries = Array.from(dict, ([key, item], at) => {
    const label = `${pythonRepr(key)}: `;
    return label + layOut(item, column + [...label].length, at === dict.size - 1 ? reserved : 1);
  });
  return `{${entries.join(`,${newLine(column)}`)}}`;
}

function splitText(text: string, room: number, reserved: number): string[] {
  return text.split(AFTER_LINE).flatMap((line, at, lines) => {
    const lastRoom = at === lines.length - 1 ? room - reserved : room;
    const whole = pythonRepr(line);
    if (fits(whole, lastRoom)) return [whole];
    return fill(line.match(WORD)?.slice(0, -1) ?? [], room, lastRoom, pythonRepr);
  });
}

function splitBytes(bytes: Uint8Array, room: number, reserved: number): string[] {
  const groups =
    Buffer.from(bytes)
      .toString("latin1")
      .match(/.{1,4}/gs) ?? [];
  // Python reserves nothing when the last group is a full one.
  const lastRoom = bytes.length % 4 === 0 ? room : room - reserved;
  return fill(groups, room, lastRoom, (text) => pythonRepr(Buffer.from(text, "latin1")));
}

/** Packs the parts into as few literals as fit. */
function fill(parts: string[], room: number, lastRoom: number, show: (text: string) => string): string[] {
  const literals: string[] = [];
  let pending = "";
  for (const [at, part] of parts.entries()) {
    if (pending !== "" && !fits(show(pending + part), at === parts.length - 1 ? lastRoom : room)) {
      literals.push(show(pending));
      pending = "";
    }
    pending += part;
  }
  return [...literals, show(pending)];
}

/** Python counts code points, each of which is one or two UTF-16 units. */
function fits(text: string, room: number): boolean {
  return text.length <= room || (text.length <= room * 2 && [...text].length <= room);
}

function newLine(column: number): string {
  return `\n${" ".repeat(column)}`;
}
