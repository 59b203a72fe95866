const NODE_PROPERTY = /(?:&[\w-]+|![^\s]*)(?:[ \t]+|$)/my;
const ENTRY_MARK = /[-?:](?:[ \t]+|$)/my;
const KEY_END = /[ \t]*:(?:[ \t]+|$)/my;
const ALIAS = /\*[\w-]+/y;
const BLOCK_HEADER = /[|>][-+\d]{0,2}/y;
const DOCUMENT_MARK = /(?:---|\.\.\.)(?:[ \t]+|$)/my;
const PLAIN_END = /:(?=[ \t]|$)|[ \t]#|$/gm;
const LONE_DASH = /-(?=[,\]}])/y;
const FLOW_PROPERTY = /[&!][^\s,[\]{}]*/y;
const INDENT = / */y;
const BLANK_REST = /[ \t]*$/my;
const FLOW_PLAIN_END = /[,[\]{}]|:[\s,[\]{}]|\s#/g;

/** Indenting can multiply a hostile document's size, so it stops here and the parser's error stands. */
const MAX_ADDED_CHARACTERS = 32_000_000;

/**
 * Adds the spaces that YAML 1.2 demands and libyaml doesn't: before the continuation lines of flow
 * collections and quoted strings, before a comment that touches one, and after an alias used as a key.
 * It also quotes the dash in `[a, -]`. No value and no line number changes.
 */
export function relax(source: string): string {
  return new Relaxer(source).run();
}

class Relaxer {
  readonly #source: string;
  readonly #pieces: string[] = [];
  #copied = 0;
  #added = 0;
  #at = 0;
  /** The column of the key or dash that owns the next value. */
  #owner = -1;

  constructor(source: string) {
    this.#source = source;
  }

  run(): string {
    while (this.#at < this.#source.length) this.#blockLine();
    return this.#pieces.join("") + this.#source.slice(this.#copied);
  }

  #blockLine(): void {
    const lineStart = this.#at;
    if (this.#skip(DOCUMENT_MARK)) this.#owner = -1;
    this.#skip(INDENT);
    for (;;) {
      const column = this.#at - lineStart;
      if (!this.#skip(ENTRY_MARK)) {
        while (this.#skip(NODE_PROPERTY));
        if (!this.#blockNode(column)) return;
      }
      this.#owner = column;
    }
  }

  /** Passes one node. Gives true after a key; otherwise it stops at the start of a line. */
  #blockNode(column: number): boolean {
    const start = this.#at;
    const first = this.#source[this.#at] ?? "\n";
    let ownsDeeperLines = false;
    if (this.#skip(BLOCK_HEADER)) {
      // A header on a line of its own may stand level with its key.
      if (column === this.#owner) this.#insert(start, " ");
      this.#separate("#");
      ownsDeeperLines = true;
    } else if (this.#skip(ALIAS)) {
      this.#separate(":");
    } else if ("[{\"'".includes(first)) {
      this.#flowNode();
    } else if (first !== "#" && first !== "\n") {
      this.#skipUntil(PLAIN_END);
      ownsDeeperLines = true;
    }
    if (this.#skip(KEY_END)) return true;
    this.#nextLine();
    while (ownsDeeperLines && this.#at < this.#source.length && this.#isDeeperLine()) this.#nextLine();
    return false;
  }

  #isDeeperLine(): boolean {
    const start = this.#at;
    this.#skip(INDENT);
    const deeper = this.#at - start > this.#owner || this.#skip(BLANK_REST);
    this.#at = start;
    return deeper;
  }

  #flowNode(): void {
    let depth = 0;
    do {
      const start = this.#at;
      const first = this.#source[start] ?? "";
      if (first === '"' || first === "'") this.#quoted(first);
      else if (first === "#") {
        this.#separate("#");
        this.#nextLine();
      } else if (this.#skip(ALIAS)) this.#separate(":");
      else if (this.#skip(LONE_DASH)) {
        this.#insert(start, "'");
        this.#insert(this.#at, "'");
      } else if (/[\s,:?[\]{}]/.test(first)) {
        if ("[{".includes(first)) depth++;
        if ("]}".includes(first)) depth--;
        this.#at++;
      } else if (!this.#skip(FLOW_PROPERTY)) this.#skipUntil(FLOW_PLAIN_END);
      this.#indentLinesSince(start);
    } while (depth > 0 && this.#at < this.#source.length);
    this.#separate("#");
  }

  #quoted(mark: string): void {
    for (this.#at++; this.#at < this.#source.length; this.#at++) {
      const character = this.#source[this.#at];
      if (mark === '"' ? character === "\\" : this.#source.startsWith("''", this.#at)) this.#at++;
      else if (character === mark) break;
    }
    this.#at = Math.min(this.#at + 1, this.#source.length);
  }

  #indentLinesSince(start: number): void {
    for (let offset = start; offset < this.#at; offset++) {
      if (this.#source[offset] !== "\n") continue;
      DOCUMENT_MARK.lastIndex = offset + 1;
      if (!DOCUMENT_MARK.test(this.#source)) this.#insert(offset + 1, " ".repeat(this.#owner + 1));
    }
  }

  #separate(follower: string): void {
    if (this.#source[this.#at] === follower) this.#insert(this.#at, " ");
  }

  #insert(offset: number, text: string): void {
    this.#added += text.length;
    if (this.#added > MAX_ADDED_CHARACTERS) return;
    this.#pieces.push(this.#source.slice(this.#copied, offset), text);
    this.#copied = offset;
  }

  #nextLine(): void {
    this.#at = this.#source.indexOf("\n", this.#at) + 1 || this.#source.length;
  }

  #skipUntil(pattern: RegExp): void {
    pattern.lastIndex = this.#at;
    this.#at = pattern.exec(this.#source)?.index ?? this.#source.length;
  }

  #skip(pattern: RegExp): boolean {
    pattern.lastIndex = this.#at;
    if (!pattern.test(this.#source)) return false;
    this.#at = pattern.lastIndex;
    return true;
  }
}
