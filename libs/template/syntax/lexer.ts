import { Fault } from "../errors.ts";
import type { TemplateOptions } from "../options.ts";

export interface Token {
  type: "text" | "{{" | "}}" | "{%" | "%}" | "name" | "string" | "integer" | "float" | "operator" | "end";
  text: string;
  line: number;
}

export class SyntaxFault extends Fault {
  readonly line: number;

  constructor(line: number, reason: string, details?: ConstructorParameters<typeof Fault>[1]) {
    super(reason, details);
    this.line = line;
  }
}

const TAG_START = /\{([{%#])([-+]?)/g;
const RAW_START = /\s*raw\s*(?:-%\}\s*|%\})/y;
const RAW_END = /\{%([-+]?)\s*endraw\s*([-+]?)%\}/g;
const COMMENT_END = /([-+]?)#\}/g;
const TAG_END = { "}}": /(-?)\}\}/y, "%}": /([-+]?)%\}/y };
const SPACE = /\s+/y;
const WORDS: [Token["type"], RegExp][] = [
  ["name", /[\p{ID_Start}_]\p{ID_Continue}*/uy],
  ["operator", /\/\/|\*\*|[=!<>]=|[-+/*%~[\](){}<>=.:|,;]/y],
  ["string", /'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"/sy],
  ["float", /(?<!\.)\d+(?:_\d+)*(?:(?:\.\d+(?:_\d+)*)?e[-+]?\d+(?:_\d+)*|\.\d+(?:_\d+)*)/iy],
  ["integer", /0b(?:_?[01])+|0o(?:_?[0-7])+|0x(?:_?[\da-f])+|[1-9](?:_?\d)*|0(?:_?0)*/iy],
];
const CLOSERS = new Map([
  ["(", ")"],
  ["[", "]"],
  ["{", "}"],
]);

/** As in Jinja, every kind of line ending becomes a line feed, and the last one is dropped. */
export function tokenize(source: string, options: TemplateOptions): Token[] {
  const text = source.replace(/\r\n?/g, "\n");
  return new Lexer(text.endsWith("\n") ? text.slice(0, -1) : text, options).run();
}

class Lexer {
  readonly #tokens: Token[] = [];
  readonly #source: string;
  readonly #options: TemplateOptions;
  #position = 0;
  #line = 1;

  constructor(source: string, options: TemplateOptions) {
    this.#source = source;
    this.#options = options;
  }

  run(): Token[] {
    for (let start = this.#find(TAG_START); start; start = this.#find(TAG_START)) {
      const [whole, kind, sign] = start;
      this.#textBeforeTag(start.index, sign, kind !== "{");
      this.#advance(whole.length);
      if (kind === "#") this.#comment();
      else if (kind === "{") this.#tag("{{", "}}");
      else if (this.#skip(RAW_START)) this.#raw();
      else this.#tag("{%", "%}");
    }
    this.#textBeforeTag(this.#source.length, "", false);
    this.#emit("end", "");
    return this.#tokens;
  }

  #textBeforeTag(end: number, sign: string | undefined, isBlock: boolean): void {
    let text = this.#source.slice(this.#position, end);
    if (sign === "-") text = text.trimEnd();
    else if (sign === "" && isBlock && this.#options.lstripBlocks) {
      const lineStart = text.lastIndexOf("\n") + 1;
      const startsLine = lineStart > 0 || this.#position === 0 || this.#source[this.#position - 1] === "\n";
      if (startsLine && text.slice(lineStart).trim() === "") text = text.slice(0, lineStart);
    }
    if (text) this.#emit("text", text);
    this.#advance(end - this.#position);
  }

  #trimAfterTag(sign: string | undefined, isBlock: boolean): void {
    if (sign === "-") this.#skip(SPACE);
    else if (sign === "" && isBlock && this.#options.trimBlocks && this.#source[this.#position] === "\n") {
      this.#advance(1);
    }
  }

  #comment(): void {
    const end = this.#find(COMMENT_END) ?? this.#fail("a comment is never closed; add '#}'");
    this.#advance(end.index + end[0].length - this.#position);
    this.#trimAfterTag(end[1], true);
  }

  #raw(): void {
    const end = this.#find(RAW_END) ?? this.#fail("the 'raw' block is never closed; add 'endraw'");
    this.#textBeforeTag(end.index, end[1], true);
    this.#advance(end[0].length);
    this.#trimAfterTag(end[2], true);
  }

  #tag(opener: "{{" | "{%", closer: "}}" | "%}"): void {
    const firstLine = this.#line;
    const awaited: string[] = [];
    this.#emit(opener, opener);
    for (;;) {
      this.#skip(SPACE);
      if (this.#position >= this.#source.length) {
        throw new SyntaxFault(firstLine, `'${opener}' is never closed; add '${closer}'`);
      }
      const end = awaited.length === 0 && this.#find(TAG_END[closer]);
      if (end) {
        this.#emit(closer, closer);
        this.#advance(end[0].length);
        this.#trimAfterTag(end[1], closer === "%}");
        return;
      }
      const word = this.#word();
      const partner = CLOSERS.get(word);
      if (partner) awaited.push(partner);
      else if (word === ")" || word === "]" || word === "}") {
        const expected = awaited.pop() ?? closer;
        if (expected !== word) this.#fail(`unexpected '${word}', expected '${expected}'`);
      }
    }
  }

  #word(): string {
    for (const [type, pattern] of WORDS) {
      const text = this.#find(pattern)?.[0];
      if (text === undefined) continue;
      this.#emit(type, text);
      this.#advance(text.length);
      return text;
    }
    const isQuote = `'"`.includes(this.#source.charAt(this.#position));
    return this.#fail(isQuote ? "a string is never closed" : "unexpected character inside a tag");
  }

  #find(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#position;
    return pattern.exec(this.#source);
  }

  #skip(pattern: RegExp): boolean {
    const match = this.#find(pattern);
    if (match) this.#advance(match[0].length);
    return match !== null;
  }

  #advance(length: number): void {
    for (const end = this.#position + length; this.#position < end; this.#position++) {
      if (this.#source[this.#position] === "\n") this.#line++;
    }
  }

  #emit(type: Token["type"], text: string): void {
    this.#tokens.push({ type, text, line: this.#line });
  }

  #fail(reason: string): never {
    throw new SyntaxFault(this.#line, reason);
  }
}
