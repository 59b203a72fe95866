import type { Application, Argument, ArithmeticOperator, ComparisonOperator, Expression } from "./ast.ts";
import { NAMED_CONSTANTS, numberValue, stringValue } from "./literals.ts";
import type { TokenStream } from "./token-stream.ts";

const COMPARISONS = ["==", "!=", "<", "<=", ">", ">=", "in"] as const;
const ENDS_OF_TUPLE = ["}}", "%}", ")"];
const LOOP_HISTORY = /^(index0?|depth0?|first|previtem|cycle|changed)$/;

/** Each method reads one level of precedence, from the loosest to the tightest. */
export class ExpressionParser {
  /** Every variable read so far, in order. `loop` is left out where it is asked only about the past. */
  readonly namesRead: string[] = [];
  readonly #tokens: TokenStream;

  constructor(tokens: TokenStream) {
    this.#tokens = tokens;
  }

  /** One expression, or several with commas, which need no parentheses. */
  tuple(entry = () => this.expression()): Expression {
    const first = entry();
    if (!this.#tokens.sees(",")) return first;
    const items = [first];
    while (this.#tokens.accept(",") && !ENDS_OF_TUPLE.some((end) => this.#tokens.sees(end)))
      items.push(entry());
    return { type: "tuple", items, line: first.line };
  }

  expression(): Expression {
    return this.#tokens.nested(() => {
      let result = this.disjunction();
      while (this.#tokens.accept("if")) {
        const test = this.disjunction();
        const whenFalse = this.#tokens.accept("else") ? this.expression() : undefined;
        result = { type: "conditional", test, whenTrue: result, whenFalse, line: result.line };
      }
      return result;
    });
  }

  /** An expression that stops before `if`. */
  disjunction(): Expression {
    return this.#logical("or", () => this.#logical("and", () => this.#negation()));
  }

  filter(): Application {
    const { line } = this.#tokens;
    return { name: this.#dottedName(), args: this.#tokens.accept("(") ? this.#arguments() : [], line };
  }

  #logical(type: "and" | "or", operand: () => Expression): Expression {
    let left = operand();
    while (this.#tokens.accept(type)) left = { type, left, right: operand(), line: left.line };
    return left;
  }

  #negation(): Expression {
    const { line } = this.#tokens;
    if (!this.#tokens.accept("not")) return this.#comparison();
    return { type: "not", subject: this.#tokens.nested(() => this.#negation()), line };
  }

  #comparison(): Expression {
    const sum = () => this.#arithmetic(["+", "-"], () => this.#concatenation());
    const subject = sum();
    const links: [ComparisonOperator, Expression][] = [];
    for (;;) {
      const operator = this.#tokens.accept("not", "in") ? "not in" : this.#tokens.acceptOneOf(COMPARISONS);
      if (!operator)
        return links.length ? { type: "comparison", subject, links, line: subject.line } : subject;
      links.push([operator, sum()]);
    }
  }

  #concatenation(): Expression {
    const product = () =>
      this.#arithmetic(["*", "/", "//", "%"], () => this.#arithmetic(["**"], () => this.#filtered()));
    const first = product();
    const items = [first];
    while (this.#tokens.accept("~")) items.push(product());
    return items.length > 1 ? { type: "concat", items, line: first.line } : first;
  }

  #arithmetic(operators: ArithmeticOperator[], operand: () => Expression): Expression {
    for (let left = operand(); ; ) {
      const { line } = this.#tokens;
      const operator = this.#tokens.acceptOneOf(operators);
      if (!operator) return left;
      left = { type: "arithmetic", operator, left, right: operand(), line };
    }
  }

  #filtered(): Expression {
    for (let subject = this.#signed(); ; ) {
      const { line } = this.#tokens;
      if (this.#tokens.accept("|")) subject = { type: "filter", subject, applied: this.filter(), line };
      else if (this.#tokens.accept("is")) subject = this.#test(subject);
      else if (this.#tokens.accept("(")) subject = { type: "call", subject, args: this.#arguments(), line };
      else return subject;
    }
  }

  #test(subject: Expression): Expression {
    const { line } = this.#tokens;
    const negated = this.#tokens.accept("not");
    const applied = { name: this.#dottedName(), args: this.#testArguments(), line };
    const test: Expression = { type: "test", subject, applied, line };
    return negated ? { type: "not", subject: test, line } : test;
  }

  #testArguments(): Argument[] {
    if (this.#tokens.accept("(")) return this.#arguments();
    const { type, text } = this.#tokens.peek();
    const startsValue = ["name", "string", "integer", "float"].includes(type) || text === "[" || text === "{";
    if (!startsValue || ["else", "or", "and"].includes(text)) return [];
    if (text === "is") this.#tokens.fail("tests cannot be chained with 'is'");
    return [{ kind: "positional", value: this.#postfix(this.#primary()) }];
  }

  #signed(): Expression {
    const { line } = this.#tokens;
    const sign = this.#tokens.acceptOneOf(["-", "+"]);
    if (!sign) return this.#postfix(this.#primary());
    return {
      type: sign === "-" ? "negative" : "positive",
      subject: this.#tokens.nested(() => this.#signed()),
      line,
    };
  }

  #postfix(start: Expression): Expression {
    for (let subject = start; ; ) {
      const { line } = this.#tokens;
      if (this.#tokens.accept("(")) subject = { type: "call", subject, args: this.#arguments(), line };
      else if (this.#tokens.accept("[")) subject = this.#subscript(subject, line);
      else if (!this.#tokens.accept(".")) return subject;
      else if (this.#tokens.peek().type === "integer")
        subject = { type: "item", subject, key: this.#primary(), line };
      else subject = this.#attribute(subject, line);
    }
  }

  #attribute(subject: Expression, line: number): Expression {
    const name = this.#tokens.name();
    if (subject.type === "name" && subject.name === "loop" && LOOP_HISTORY.test(name)) this.namesRead.pop();
    return { type: "attribute", subject, name, line };
  }

  #subscript(subject: Expression, line: number): Expression {
    const bound = (): Expression =>
      this.#tokens.sees(":") || this.#tokens.sees("]")
        ? { type: "constant", value: null, line }
        : this.expression();
    if (this.#tokens.sees("]")) this.#tokens.unexpected("a key");
    const first = bound();
    if (this.#tokens.accept(",")) {
      const items = [first, ...this.#tokens.listUntil("]", () => this.expression())];
      return { type: "item", subject, key: { type: "tuple", items, line }, line };
    }
    const bounds = [first];
    while (bounds.length < 3 && this.#tokens.accept(":")) bounds.push(bound());
    this.#tokens.expect("]");
    return bounds.length > 1
      ? { type: "slice", subject, bounds, line }
      : { type: "item", subject, key: first, line };
  }

  #primary(): Expression {
    const tokens = this.#tokens;
    const { type, text, line } = tokens.peek();
    if (type === "integer" || type === "float")
      return { type: "constant", value: numberValue(tokens.next()), line };
    if (type === "string") {
      let value = "";
      while (tokens.peek().type === "string") value += stringValue(tokens.next());
      return { type: "constant", value, line };
    }
    if (type === "name") {
      const value = NAMED_CONSTANTS.get(tokens.name());
      if (value !== undefined) return { type: "constant", value, line };
      this.namesRead.push(text);
      return { type: "name", name: text, line };
    }
    if (tokens.accept("["))
      return { type: "list", items: tokens.listUntil("]", () => this.expression()), line };
    if (tokens.accept("{"))
      return { type: "dict", entries: tokens.listUntil("}", () => this.#entry()), line };
    if (tokens.accept("(", ")")) return { type: "tuple", items: [], line };
    if (!tokens.accept("(")) tokens.unexpected("an expression");
    const inner = this.tuple();
    tokens.expect(")");
    return inner;
  }

  #entry(): [Expression, Expression] {
    const key = this.expression();
    this.#tokens.expect(":");
    return [key, this.expression()];
  }

  #arguments(): Argument[] {
    let onlyKeywords = false;
    return this.#tokens.listUntil(")", (): Argument => {
      const spread = this.#tokens.acceptOneOf(["*", "**"]);
      if (spread) {
        onlyKeywords = true;
        return { kind: spread, value: this.expression() };
      }
      if (this.#tokens.sees("=", 1)) {
        onlyKeywords = true;
        const name = this.#tokens.name();
        this.#tokens.expect("=");
        return { kind: "keyword", name, value: this.expression() };
      }
      if (onlyKeywords) this.#tokens.fail("a positional argument follows a keyword or unpacked argument");
      return { kind: "positional", value: this.expression() };
    });
  }

  #dottedName(): string {
    let name = this.#tokens.name();
    while (this.#tokens.accept(".")) name += `.${this.#tokens.name()}`;
    return name;
  }
}
