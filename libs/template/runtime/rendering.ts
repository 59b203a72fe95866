import { Fault, fail, TemplateError } from "../errors.ts";
import type { TemplateHost } from "../host.ts";
import { Budget, MAX_CALL_DEPTH, withBudget } from "../limits.ts";
import { after, type Eventual, Pending } from "../pending.ts";
import { SyntaxFault } from "../syntax/lexer.ts";
import { makePlain, noteAltered } from "../values/export.ts";
import type { Item, Mapping } from "../values/item.ts";

type Compiler<Compiled> = (source: string, options: TemplateHost["options"]) => Compiled;
type Loaded<Compiled> = Compiled & { path: string };

/** The state of one render, across all the templates that it loads. */
export class Rendering<Compiled = unknown> {
  readonly host: TemplateHost;
  readonly templates = new Map<string, Loaded<Compiled>>();
  file: string;
  line = 1;
  /** Salt's `tpldir`, which follows the last template that was loaded by its full path. */
  lastFolder: string | undefined;
  readonly #compiler: Compiler<Compiled>;
  readonly #budget = new Budget();
  readonly #altered = new Set<Item[] | Mapping>();
  #depth = 0;
  #pausedAt: number | undefined;

  constructor(host: TemplateHost, file: string, compiler: Compiler<Compiled>) {
    this.host = host;
    this.file = file;
    this.#compiler = compiler;
  }

  compile(source: string, path: string): Loaded<Compiled> {
    try {
      return Object.assign({ path }, this.#compiler(source, this.host.options));
    } catch (error) {
      this.file = path;
      this.line = error instanceof SyntaxFault ? error.line : 1;
      throw error;
    }
  }

  /** Runs one synchronous stretch of the render. */
  proceed<T>(work: () => T): T {
    this.#unpause();
    try {
      return withBudget(this.#budget, () => noteAltered(this.#altered, work));
    } catch (error) {
      throw this.locate(error);
    }
  }

  /** Calls the host. Its time is not the template's, and its errors become faults of the current line. */
  ask<T>(label: string, request: () => T | Promise<T>): Eventual<T> {
    const blame = (cause: unknown): never => {
      if (cause instanceof TemplateError) throw cause;
      throw new Fault(`${label} failed: ${cause instanceof Error ? cause.message : String(cause)}`, {
        cause,
      });
    };
    this.#pausedAt = performance.now();
    try {
      const answer = request();
      if (answer instanceof Promise) return new Pending(answer.catch(blame));
      this.#unpause();
      return answer;
    } catch (error) {
      return blame(error);
    }
  }

  descend<T>(work: () => Eventual<T>): Eventual<T> {
    if (++this.#depth > MAX_CALL_DEPTH) {
      fail(`recursion exceeded the limit of ${MAX_CALL_DEPTH} nested macros, loops or templates`);
    }
    this.#budget.spend(4);
    return after(work(), (result) => {
      this.#depth--;
      return result;
    });
  }

  locate(error: unknown): TemplateError {
    if (error instanceof TemplateError) return error;
    if (error instanceof Fault) return new TemplateError(this.file, this.line, error.message, error);
    // The engine's own message could quote data.
    const reason =
      error instanceof RangeError ? "a value is too large or too deeply nested" : "internal error";
    return new TemplateError(this.file, this.line, reason, { cause: error });
  }

  /** Leaves only plain data in the containers that the host may hold. */
  finish(): void {
    if (this.#altered.size > 0) makePlain([...this.#altered], () => null);
  }

  #unpause(): void {
    if (this.#pausedAt !== undefined) this.#budget.excuseTimeSince(this.#pausedAt);
    this.#pausedAt = undefined;
  }
}
