import type { PrintGuard } from "../guard.ts";
import { checkTextLength, spendOnText } from "../limits.ts";
import type { Eventual } from "../pending.ts";
import type { Item } from "../values/item.ts";
import type { Rendering } from "./rendering.ts";

export type Evaluator = (scope: Scope) => Eventual<Item>;
export type Jump = "break" | "continue" | undefined;
export type Executor = (scope: Scope, output: Output) => Eventual<Jump>;

export interface Block {
  body: Executor;
  required: boolean;
}

export interface CompiledTemplate {
  body: Executor;
  blocks: ReadonlyMap<string, Block>;
}

export interface LoadedTemplate extends CompiledTemplate {
  path: string;
}

export class Output {
  /** After `extends`, a template's own output is dropped. */
  isMuted = false;
  readonly #guard: PrintGuard | undefined;
  #text = "";
  #shielded = "";

  constructor(run: Rendering<CompiledTemplate>) {
    this.#guard = run.host.guard;
  }

  /** `isOwn` is for text that stands in the template itself. */
  write(text: string, isOwn = false): undefined {
    if (this.isMuted) return;
    checkTextLength(this.#text.length + text.length);
    spendOnText(text.length);
    this.#text += text;
    if (this.#guard) this.#shielded += isOwn ? text : this.#guard.shield(text);
  }

  finish(): string {
    this.#guard?.noteComposed(this.#text, this.#shielded);
    return this.#text;
  }
}

/** One template being rendered, together with those that it extends. */
export class Page {
  readonly run: Rendering<CompiledTemplate>;
  readonly outer: Scope | undefined;
  /** Top-level variables, which blocks see and importers get. */
  readonly variables = new Map<string, Item>();
  /** What a template imported, it doesn't pass on. */
  readonly importedNames = new Set<string>();
  /** The template itself, then the one that it extends, and so on. */
  readonly lineage: LoadedTemplate[] = [];

  constructor(run: Rendering<CompiledTemplate>, outer: Scope | undefined) {
    this.run = run;
    this.outer = outer;
  }

  topScope(file: string): Scope {
    return new Scope(this, file, this.outer, this.variables);
  }
}

export class Scope {
  readonly page: Page;
  readonly file: string;
  readonly variables: Map<string, Item>;
  readonly #parent: Scope | undefined;

  constructor(page: Page, file: string, parent: Scope | undefined, variables = new Map<string, Item>()) {
    this.page = page;
    this.file = file;
    this.#parent = parent;
    this.variables = variables;
  }

  child(): Scope {
    return new Scope(this.page, this.file, this);
  }

  find(name: string): Item | undefined {
    const item = this.variables.get(name);
    if (item !== undefined) return item;
    return this.#parent ? this.#parent.find(name) : this.page.run.host.variables.get(name);
  }

  set(name: string, item: Item, isImport = false): undefined {
    this.variables.set(name, item);
    if (this.variables !== this.page.variables) return;
    if (isImport) this.page.importedNames.add(name);
    else this.page.importedNames.delete(name);
  }

  /** Records where an error would be, if the next operation failed. */
  at(line: number): void {
    this.page.run.file = this.file;
    this.page.run.line = line;
  }
}
