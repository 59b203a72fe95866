import type { TemplateOptions } from "../options.ts";
import type { Application, AssignmentTarget, Expression, MacroDefinition, Statement } from "./ast.ts";
import { ExpressionParser } from "./expression-parser.ts";
import { tokenize } from "./lexer.ts";
import { NAMED_CONSTANTS } from "./literals.ts";
import { TokenStream } from "./token-stream.ts";

export function parseTemplate(source: string, options: TemplateOptions): Statement[] {
  return new StatementParser(new TokenStream(tokenize(source, options))).statements([]);
}

class StatementParser {
  readonly #tokens: TokenStream;
  readonly #expressions: ExpressionParser;
  readonly #openTags: { name: string; line: number }[] = [];

  constructor(tokens: TokenStream) {
    this.#tokens = tokens;
    this.#expressions = new ExpressionParser(tokens);
  }

  /** Reads up to the name of one of the closing tags. */
  statements(closers: string[]): Statement[] {
    const tokens = this.#tokens;
    const result: Statement[] = [];
    for (;;) {
      const { type, text, line } = tokens.next();
      if (type === "text") result.push({ type, text, line });
      else if (type === "{{") {
        result.push({ type: "print", value: this.#expressions.tuple(), line });
        tokens.expect("}}");
      } else if (type === "end") {
        const open = this.#openTags.at(-1);
        if (open) tokens.fail(`the '${open.name}' block is never closed; add '${closers.at(-1)}'`, open.line);
        return result;
      } else if (closers.some((closer) => tokens.sees(closer))) return result;
      else {
        const name = tokens.name();
        this.#openTags.push({ name, line });
        result.push(tokens.nested(() => this.#tag(name, line)) ?? this.#unknownTag(name, closers));
        this.#openTags.pop();
        tokens.expect("%}");
      }
    }
  }

  #unknownTag(name: string, closers: string[]): never {
    const open = this.#openTags.at(-2);
    const hint = open ? `; the '${open.name}' block of line ${open.line} awaits '${closers.at(-1)}'` : "";
    return this.#tokens.fail(`unknown or misplaced tag '${name}'${hint}`);
  }

  #tag(name: string, line: number): Statement | undefined {
    switch (name) {
      case "if":
        return this.#conditional(line);
      case "for":
        return this.#loop(line);
      case "break":
      case "continue":
        return { type: name, line };
      case "do":
      case "print":
        return { type: name, value: this.#expressions.tuple(), line };
      case "set":
        return this.#assignment(line);
      case "with":
        return this.#withBlock(line);
      case "filter": {
        const filters = [this.#expressions.filter(), ...this.#filters()];
        return { type: "capture", target: undefined, filters, body: this.#closedBody("endfilter"), line };
      }
      case "macro":
        return this.#macro(line);
      case "call":
        return this.#callBlock(line);
      case "block":
        return this.#block(line);
      case "autoescape":
        return this.#autoescape(line);
      case "extends":
        return { type: name, template: this.#expressions.expression(), line };
      case "include": {
        const template = this.#expressions.expression();
        const ignoreMissing = this.#tokens.accept("ignore", "missing");
        return { type: name, template, ignoreMissing, withContext: this.#context() ?? true, line };
      }
      case "from":
        return this.#fromImport(line);
      case "import":
        return this.#wholeImport([], line);
      case "import_yaml":
      case "import_json":
      case "import_text":
        return this.#wholeImport([{ name: name.replace("import", "load"), args: [], line }], line);
      case "load_yaml":
      case "load_json":
      case "load_text": {
        this.#tokens.expect("as");
        const filters = [{ name, args: [], line }];
        return { type: "capture", target: this.#target(), filters, body: this.#closedBody("endload"), line };
      }
      case "profile":
        this.#tokens.expect("as");
        this.#expressions.expression();
        return { type: "group", body: this.#closedBody("endprofile"), line };
      default:
        return undefined;
    }
  }

  #body(...closers: string[]): Statement[] {
    this.#tokens.accept(":");
    this.#tokens.expect("%}");
    return this.statements(closers);
  }

  #closedBody(closer: string): Statement[] {
    const body = this.#body(closer);
    this.#tokens.next();
    return body;
  }

  #elseBody(closer: string): Statement[] {
    return this.#tokens.next().text === "else" ? this.#closedBody(closer) : [];
  }

  #plainTuple(): Expression {
    return this.#expressions.tuple(() => this.#expressions.disjunction());
  }

  #conditional(line: number): Statement {
    const branches = [];
    do branches.push({ test: this.#plainTuple(), body: this.#body("elif", "else", "endif") });
    while (this.#tokens.accept("elif"));
    return { type: "if", branches, otherwise: this.#elseBody("endif"), line };
  }

  #loop(line: number): Statement {
    const target = this.#target();
    this.#tokens.expect("in");
    const source = this.#plainTuple();
    const test = this.#tokens.accept("if") ? this.#expressions.expression() : undefined;
    const recursive = this.#tokens.accept("recursive");
    const start = this.#expressions.namesRead.length;
    const body = this.#body("else", "endfor");
    const looksAhead = this.#expressions.namesRead.includes("loop", start);
    return {
      type: "for",
      target,
      source,
      test,
      recursive,
      looksAhead,
      body,
      otherwise: this.#elseBody("endfor"),
      line,
    };
  }

  #assignment(line: number): Statement {
    const target = this.#target();
    if (this.#tokens.accept("=")) return { type: "set", target, value: this.#expressions.tuple(), line };
    return { type: "capture", target, filters: this.#filters(), body: this.#closedBody("endset"), line };
  }

  #withBlock(line: number): Statement {
    const bindings: [AssignmentTarget, Expression][] = [];
    while (!this.#tokens.sees("%}")) {
      if (bindings.length > 0) this.#tokens.expect(",");
      const target = this.#target();
      this.#tokens.expect("=");
      bindings.push([target, this.#expressions.expression()]);
    }
    return { type: "with", bindings, body: this.#closedBody("endwith"), line };
  }

  #autoescape(line: number): Statement {
    const enabled = NAMED_CONSTANTS.get(this.#tokens.name());
    if (typeof enabled !== "boolean") return this.#tokens.fail("'autoescape' takes only true or false");
    return { type: "autoescape", enabled, body: this.#closedBody("endautoescape"), line };
  }

  #macro(line: number): Statement {
    const name = this.#variable();
    this.#tokens.expect("(");
    return { type: "macro", macro: this.#macroBody(name, this.#parameters(), "endmacro"), line };
  }

  #callBlock(line: number): Statement {
    const parameters = this.#tokens.accept("(") ? this.#parameters() : [];
    const call = this.#expressions.expression();
    if (call.type !== "call") return this.#tokens.fail("'call' must be followed by a call of a macro");
    return { type: "call", call, caller: this.#macroBody("caller", parameters, "endcall"), line };
  }

  #parameters(): MacroDefinition["parameters"] {
    let needsFallback = false;
    return this.#tokens.listUntil(")", () => {
      const name = this.#variable();
      const fallback = this.#tokens.accept("=") ? this.#expressions.expression() : undefined;
      if (needsFallback && !fallback)
        this.#tokens.fail(`parameter '${name}' needs a default, as those before it`);
      needsFallback = fallback !== undefined;
      return { name, fallback };
    });
  }

  #macroBody(name: string, parameters: MacroDefinition["parameters"], closer: string): MacroDefinition {
    const { namesRead } = this.#expressions;
    const start = namesRead.length;
    const body = this.#closedBody(closer);
    return { name, parameters, body, reads: new Set(namesRead.slice(start)) };
  }

  #block(line: number): Statement {
    const name = this.#tokens.name();
    const scoped = this.#tokens.accept("scoped");
    if (scoped) this.#expressions.namesRead.push("loop");
    const required = this.#tokens.accept("required");
    const body = this.#closedBody("endblock");
    this.#tokens.accept(name);
    return { type: "block", name, scoped, required, body, line };
  }

  #wholeImport(filters: Application[], line: number): Statement {
    const template = this.#expressions.expression();
    this.#tokens.expect("as");
    return {
      type: "import",
      template,
      alias: this.#variable(),
      withContext: this.#context() ?? false,
      filters,
      line,
    };
  }

  #fromImport(line: number): Statement {
    const template = this.#expressions.expression();
    this.#tokens.expect("import");
    const names = [];
    let withContext = this.#context();
    while (withContext === undefined) {
      const name = this.#variable();
      if (name.startsWith("_"))
        this.#tokens.fail(`'${name}' starts with an underscore, so it cannot be imported`);
      names.push({ name, alias: this.#tokens.accept("as") ? this.#variable() : name });
      const continues = this.#tokens.accept(",");
      withContext = this.#context() ?? (continues ? undefined : false);
    }
    return { type: "from", template, names, withContext, line };
  }

  #context(): boolean | undefined {
    if (this.#tokens.accept("with", "context")) return true;
    return this.#tokens.accept("without", "context") ? false : undefined;
  }

  #filters(): Application[] {
    const filters = [];
    while (this.#tokens.accept("|")) filters.push(this.#expressions.filter());
    return filters;
  }

  #target(): AssignmentTarget {
    const first = this.#singleTarget();
    if (!this.#tokens.sees(",")) return first;
    const targets = [first];
    while (this.#tokens.accept(",") && !["in", ")", "="].some((end) => this.#tokens.sees(end))) {
      targets.push(this.#singleTarget());
    }
    return { type: "tuple", targets };
  }

  #singleTarget(): AssignmentTarget {
    if (this.#tokens.accept("(")) {
      const inner = this.#tokens.nested(() => this.#target());
      this.#tokens.expect(")");
      return inner;
    }
    const name = this.#variable();
    return this.#tokens.accept(".")
      ? { type: "field", namespace: name, name: this.#tokens.name() }
      : { type: "name", name };
  }

  #variable(): string {
    const name = this.#tokens.name();
    return NAMED_CONSTANTS.has(name) ? this.#tokens.fail(`cannot assign to the constant '${name}'`) : name;
  }
}
