import { SyntaxFault, type Token } from "./lexer.ts";

const MAX_SYNTAX_DEPTH = 150;

// Literals are described, never quoted: they may be secrets.
const DESCRIPTIONS: Partial<Record<Token["type"], string>> = {
  text: "text",
  string: "a string",
  integer: "a number",
  float: "a number",
  end: "the end of the template",
};

export class TokenStream {
  readonly #tokens: Token[];
  #position = 0;
  #depth = 0;

  constructor(tokens: Token[]) {
    this.#tokens = tokens;
  }

  get line(): number {
    return this.peek().line;
  }

  peek(ahead = 0): Token {
    return this.#tokens[Math.min(this.#position + ahead, this.#tokens.length - 1)] as Token;
  }

  next(): Token {
    const token = this.peek();
    this.#position++;
    return token;
  }

  /** Whether the token is this keyword, operator or delimiter. */
  sees(word: string, ahead = 0): boolean {
    const token = this.peek(ahead);
    return token.text === word && token.type !== "text";
  }

  /** Consumes the words if they all come next. */
  accept(...words: string[]): boolean {
    const found = words.every((word, ahead) => this.sees(word, ahead));
    if (found) this.#position += words.length;
    return found;
  }

  acceptOneOf<T extends string>(words: readonly T[]): T | undefined {
    const found = words.find((word) => this.sees(word));
    if (found) this.#position++;
    return found;
  }

  expect(word: string): void {
    if (!this.accept(word)) this.unexpected(`'${word}'`);
  }

  name(): string {
    return this.peek().type === "name" ? this.next().text : this.unexpected("a name");
  }

  /** Reads entries separated by commas, and the closing bracket. */
  listUntil<T>(closer: string, entry: () => T): T[] {
    const entries: T[] = [];
    while (!this.accept(closer)) {
      entries.push(entry());
      if (!this.accept(",") && !this.sees(closer)) this.unexpected(`',' or '${closer}'`);
    }
    return entries;
  }

  nested<T>(parse: () => T): T {
    if (++this.#depth > MAX_SYNTAX_DEPTH) this.fail("the template is nested too deeply");
    const result = parse();
    this.#depth--;
    return result;
  }

  unexpected(wanted: string): never {
    const { type, text } = this.peek();
    return this.fail(`expected ${wanted}, got ${DESCRIPTIONS[type] ?? `'${text}'`}`);
  }

  fail(reason: string, line = this.line): never {
    throw new SyntaxFault(line, reason);
  }
}
