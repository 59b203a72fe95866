import { type Dict, sortedEntries, type Value } from "../python/index.ts";
import { base64Lines, escapeText, literalText, textStyle } from "./scalar-text.ts";

export interface DumpOptions {
  /** `true`: all inline. `false`: all in blocks. `null`, the default: inline where all members are scalars. */
  flowStyle?: boolean | null | undefined;
  /** From 2, the default, to 9. */
  indent?: number | undefined;
  /** Lines fold at the first chance past this column: 80 by default, never if negative. */
  width?: number | undefined;
  /** On by default. Keys that can't be compared keep their order. A function chooses for each dict. */
  sortKeys?: boolean | ((dict: Dict) => boolean) | undefined;
  /** On by default; otherwise all but ASCII is escaped. */
  allowUnicode?: boolean | undefined;
}

/** A longer key is written after `? `. */
const MAX_SIMPLE_KEY_BYTES = 128;

/** Where a node stands: under the indentation of its parent, which is -1 at the root. */
interface Place {
  indent: number;
  inFlow: boolean;
  isSimpleKey?: boolean;
}

/** The text of Salt's `safe_dump`. */
export function dumpYaml(value: Value, options: DumpOptions = {}): string {
  return new Dumper(options).document(value);
}

class Dumper {
  readonly #options: DumpOptions;
  readonly #step: number;
  readonly #width: number;
  #output = "";
  #column = 0;
  /** Whether the next token may follow with no space before it. */
  #separated = true;
  /** Whether the line holds only indentation and the marks `-`, `?` and `:`. */
  #inMargin = true;

  constructor(options: DumpOptions) {
    const { indent = 2, width = 80 } = options;
    this.#options = options;
    this.#step = indent >= 2 && indent <= 9 ? indent : 2;
    this.#width = width < 0 ? Number.POSITIVE_INFINITY : width > this.#step * 2 ? width : 80;
  }

  document(value: Value): string {
    this.#node(value, { indent: -1, inFlow: false });
    this.#startLine(0);
    return this.#output;
  }

  #node(value: Value, place: Place): void {
    if (Array.isArray(value) || value instanceof Map) {
      if (place.inFlow || this.#prefersFlow(value)) this.#flowCollection(value, this.#inner(place));
      else if (Array.isArray(value)) this.#blockList(value, place);
      else this.#blockDict(value, place.indent < 0 ? 0 : this.#inner(place));
    } else if (typeof value === "string") this.#text(value, place);
    else if (value instanceof Uint8Array) this.#bytes(value, place);
    else this.#token(literalText(value));
  }

  #inner(place: Place): number {
    return Math.max(place.indent, 0) + this.#step;
  }

  #prefersFlow(collection: Value[] | Dict): boolean {
    const members = Array.isArray(collection) ? collection : [...collection.keys(), ...collection.values()];
    return members.length === 0 || (this.#options.flowStyle ?? !members.some(needsBlock));
  }

  #entries(dict: Dict): Iterable<[Value, Value]> {
    const { sortKeys = true } = this.#options;
    const sorts = typeof sortKeys === "function" ? sortKeys(dict) : sortKeys;
    return (sorts ? sortedEntries(dict) : undefined) ?? dict;
  }

  #blockList(items: Value[], place: Place): void {
    // A list under a key stands flush with that key.
    const indent = place.indent < 0 ? 0 : this.#inMargin ? this.#inner(place) : place.indent;
    for (const item of items) {
      this.#marginMark("-", indent);
      this.#node(item, { indent, inFlow: false });
    }
  }

  #blockDict(dict: Dict, indent: number): void {
    const place = { indent, inFlow: false };
    for (const [key, item] of this.#entries(dict)) {
      if (isSimpleKey(key)) {
        this.#startLine(indent);
        this.#simpleKey(key, place);
      } else {
        this.#marginMark("?", indent);
        this.#node(key, place);
        this.#marginMark(":", indent);
      }
      this.#node(item, place);
    }
  }

  #flowCollection(collection: Value[] | Dict, indent: number): void {
    const place = { indent, inFlow: true };
    const isList = Array.isArray(collection);
    this.#token(isList ? "[" : "{");
    this.#separated = true;
    let count = 0;
    for (const [key, item] of isList ? collection.entries() : this.#entries(collection)) {
      if (count++ > 0) this.#write(",");
      this.#foldIfLong(indent);
      if (!isList) this.#flowKey(key, place);
      this.#node(item, place);
    }
    this.#write(isList ? "]" : "}");
  }

  #flowKey(key: Value, place: Place): void {
    if (isSimpleKey(key)) {
      this.#simpleKey(key, place);
      return;
    }
    this.#token("?");
    this.#node(key, place);
    this.#foldIfLong(place.indent);
    this.#token(":");
  }

  #simpleKey(key: Value, place: Place): void {
    this.#node(key, { ...place, isSimpleKey: true });
    this.#write(":");
  }

  #text(text: string, place: Place): void {
    const allowUnicode = this.#options.allowUnicode ?? true;
    const style = textStyle(text, place.inFlow, allowUnicode);
    const quote = style === "plain" ? "" : style === "single" ? "'" : '"';
    let body = text;
    if (style === "single") body = text.replaceAll("'", "''");
    if (style === "double") body = escapeText(text, allowUnicode);
    this.#token(quote);
    if (place.isSimpleKey) this.#write(body);
    else this.#foldedLines(body, this.#inner(place), style === "double");
    this.#write(quote);
  }

  #foldedLines(body: string, indent: number, canEscapeSpace: boolean): void {
    let written = 0;
    for (const { 0: gap, index } of body.matchAll(/ +|\n+/g)) {
      this.#write(body.slice(written, index));
      written = index + gap.length;
      const canFold = index > 0 && (gap.length > 1 ? canEscapeSpace : written < body.length);
      if (gap.startsWith("\n")) {
        // One break alone would read back as a space.
        this.#output += gap;
        this.#breakLine(indent);
      } else if (canFold && this.#column > this.#width) {
        this.#breakLine(indent);
        if (gap.length > 1) this.#write(`\\${gap.slice(1)}`);
      } else this.#write(gap);
    }
    this.#write(body.slice(written));
  }

  #bytes(bytes: Uint8Array, place: Place): void {
    const lines = base64Lines(bytes);
    this.#token("!!binary");
    if (place.inFlow || lines.length === 0) {
      this.#token(`"${lines.map((line) => `${line}\\n`).join("")}"`);
      return;
    }
    this.#token("|");
    for (const line of lines) {
      this.#breakLine(this.#inner(place));
      this.#write(line);
    }
  }

  #marginMark(mark: string, indent: number): void {
    this.#startLine(indent);
    this.#write(mark);
    this.#inMargin = true;
  }

  #foldIfLong(indent: number): void {
    if (this.#column > this.#width) this.#startLine(indent);
  }

  #startLine(indent: number): void {
    if (this.#inMargin && (this.#column < indent || (this.#column === indent && this.#separated)))
      this.#padTo(indent);
    else this.#breakLine(indent);
  }

  #breakLine(indent: number): void {
    this.#output += "\n";
    this.#column = 0;
    this.#padTo(indent);
  }

  #padTo(indent: number): void {
    this.#write(" ".repeat(indent - this.#column));
    this.#separated = true;
    this.#inMargin = true;
  }

  #token(text: string): void {
    this.#write(this.#separated ? text : ` ${text}`);
  }

  #write(text: string): void {
    this.#output += text;
    this.#column += text.length;
    this.#separated = false;
    this.#inMargin = false;
  }
}

function needsBlock(value: Value): boolean {
  return Array.isArray(value) || value instanceof Map || value instanceof Uint8Array;
}

function isSimpleKey(key: Value): boolean {
  if (key instanceof Uint8Array) return key.length === 0;
  if (typeof key !== "string") return !needsBlock(key);
  return Buffer.byteLength(key) <= MAX_SIMPLE_KEY_BYTES && !/[\n\r\x85\u2028\u2029]/.test(key);
}
