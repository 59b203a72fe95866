import { type Dict, float, int, type Value } from "./model.ts";
import { MAX_VALUE_DEPTH } from "./plain.ts";

/** Text that isn't JSON. It never quotes the text, which may be pillar. */
export class JsonError extends Error {
  override name = "JsonError";
  readonly reason: string;
  readonly line: number;
  readonly column: number;

  constructor(reason: string, textBefore: string) {
    const lines = textBefore.split(/\r\n?|\n/);
    const column = (lines.at(-1)?.length ?? 0) + 1;
    super(`Invalid JSON at line ${lines.length}, column ${column}: ${reason}`);
    this.reason = reason;
    this.line = lines.length;
    this.column = column;
  }
}

/** Converting digits takes quadratic time; Python has the same limit. */
const MAX_INTEGER_DIGITS = 4300;
const NUMBER = /-?(?:0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?/y;
const WORDS: [string, Value][] = [
  ["true", true],
  ["false", false],
  ["null", null],
  ["NaN", Number.NaN],
  ["Infinity", Number.POSITIVE_INFINITY],
  ["-Infinity", Number.NEGATIVE_INFINITY],
];

/** Python's `json.loads`. Unlike `JSON.parse`, it keeps key order, whole floats and big integers. */
export function parseJson(text: string): Value {
  return new JsonReader(text.startsWith("\ufeff") ? text.slice(1) : text).document();
}

class JsonReader {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  document(): Value {
    const value = this.#value(0);
    if (this.#peek() !== undefined) this.#fail("expected the end of the text after one value");
    return value;
  }

  #value(depth: number): Value {
    const first = this.#peek();
    if (first === '"') return this.#string();
    if (first !== "[" && first !== "{") return this.#literal();
    if (depth >= MAX_VALUE_DEPTH) this.#fail(`the data is nested more than ${MAX_VALUE_DEPTH} levels deep`);
    this.#at++;
    return first === "[" ? this.#list(depth + 1) : this.#dict(depth + 1);
  }

  #list(depth: number): Value[] {
    const items: Value[] = [];
    if (this.#accept("]")) return items;
    do items.push(this.#value(depth));
    while (this.#accept(","));
    if (!this.#accept("]")) this.#fail("expected ',' or ']'");
    return items;
  }

  #dict(depth: number): Dict {
    const dict: Dict = new Map();
    if (this.#accept("}")) return dict;
    do {
      if (this.#peek() !== '"') this.#fail("expected a key in double quotes");
      const key = this.#string();
      if (!this.#accept(":")) this.#fail("expected ':' after the key");
      dict.set(key, this.#value(depth));
    } while (this.#accept(","));
    if (!this.#accept("}")) this.#fail("expected ',' or '}'");
    return dict;
  }

  #string(): string {
    let end = this.#at;
    do {
      end = this.#text.indexOf('"', end + 1);
      if (end < 0) this.#fail("this string has no closing quote");
    } while (this.#isEscaped(end));
    try {
      const value: string = JSON.parse(this.#text.slice(this.#at, end + 1));
      this.#at = end + 1;
      return value;
    } catch {
      return this.#fail(
        "this string holds an unknown escape, or a line break or control character unescaped",
      );
    }
  }

  #isEscaped(offset: number): boolean {
    let backslashes = 0;
    while (this.#text[offset - backslashes - 1] === "\\") backslashes++;
    return backslashes % 2 === 1;
  }

  #literal(): Value {
    NUMBER.lastIndex = this.#at;
    const [digits, fraction, exponent] = NUMBER.exec(this.#text) ?? [];
    if (digits === undefined) {
      const [word, value] =
        WORDS.find(([name]) => this.#text.startsWith(name, this.#at)) ?? this.#fail("expected a value");
      this.#at += word.length;
      return value;
    }
    const isWhole = fraction === undefined && exponent === undefined;
    if (isWhole && digits.length > MAX_INTEGER_DIGITS) {
      this.#fail(`this integer has more than ${MAX_INTEGER_DIGITS} digits; write it as a string`);
    }
    this.#at += digits.length;
    if (!isWhole) return float(Number(digits));
    // Adding zero turns -0 into 0.
    return digits.length < 16 ? Number(digits) + 0 : int(BigInt(digits));
  }

  /** Passes whitespace and gives the next character. */
  #peek(): string | undefined {
    let next = this.#text[this.#at];
    while (next === " " || next === "\n" || next === "\r" || next === "\t") next = this.#text[++this.#at];
    return next;
  }

  #accept(mark: string): boolean {
    if (this.#peek() !== mark) return false;
    this.#at++;
    return true;
  }

  #fail(reason: string): never {
    throw new JsonError(reason, this.#text.slice(0, this.#at));
  }
}
