import type { Value } from "../../python/index.ts";

export type ArithmeticOperator = "+" | "-" | "*" | "/" | "//" | "%" | "**";
export type ComparisonOperator = "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "not in";

export type Argument =
  | { kind: "positional" | "*" | "**"; value: Expression }
  | { kind: "keyword"; name: string; value: Expression };

/** A filter or a test, without its subject. */
export interface Application {
  name: string;
  args: Argument[];
  line: number;
}

export type Expression = { line: number } & (
  | { type: "constant"; value: Value }
  | { type: "name"; name: string }
  | { type: "list" | "tuple" | "concat"; items: Expression[] }
  | { type: "dict"; entries: [Expression, Expression][] }
  | { type: "attribute"; subject: Expression; name: string }
  | { type: "item"; subject: Expression; key: Expression }
  | { type: "slice"; subject: Expression; bounds: Expression[] }
  | { type: "call"; subject: Expression; args: Argument[] }
  | { type: "filter" | "test"; subject: Expression; applied: Application }
  | { type: "not" | "negative" | "positive"; subject: Expression }
  | { type: "and" | "or"; left: Expression; right: Expression }
  | { type: "arithmetic"; operator: ArithmeticOperator; left: Expression; right: Expression }
  | { type: "comparison"; subject: Expression; links: [ComparisonOperator, Expression][] }
  | { type: "conditional"; test: Expression; whenTrue: Expression; whenFalse: Expression | undefined }
);

export type ExpressionOf<T extends Expression["type"]> = Expression & { type: T };

export type AssignmentTarget =
  | { type: "name"; name: string }
  | { type: "field"; namespace: string; name: string }
  | { type: "tuple"; targets: AssignmentTarget[] };

export interface MacroDefinition {
  name: string;
  parameters: { name: string; fallback: Expression | undefined }[];
  body: Statement[];
  /** The names that the body reads. Reading `varargs`, `kwargs` or `caller` makes a macro accept them. */
  reads: ReadonlySet<string>;
}

export interface TemplateReference {
  template: Expression;
  withContext: boolean;
}

export type Statement = { line: number } & (
  | { type: "text"; text: string }
  | { type: "print" | "do"; value: Expression }
  | { type: "if"; branches: { test: Expression; body: Statement[] }[]; otherwise: Statement[] }
  | {
      type: "for";
      target: AssignmentTarget;
      source: Expression;
      test: Expression | undefined;
      recursive: boolean;
      /** Whether the body may ask `loop` about items still to come. */
      looksAhead: boolean;
      body: Statement[];
      otherwise: Statement[];
    }
  | { type: "break" | "continue" }
  | { type: "set"; target: AssignmentTarget; value: Expression }
  /** Block `set` and `load_*` have a target; `filter` prints instead. */
  | { type: "capture"; target: AssignmentTarget | undefined; filters: Application[]; body: Statement[] }
  | { type: "with"; bindings: [AssignmentTarget, Expression][]; body: Statement[] }
  | { type: "group"; body: Statement[] }
  | { type: "autoescape"; enabled: boolean; body: Statement[] }
  | { type: "macro"; macro: MacroDefinition }
  | { type: "call"; call: ExpressionOf<"call">; caller: MacroDefinition }
  | ({ type: "include"; ignoreMissing: boolean } & TemplateReference)
  | ({ type: "import"; alias: string; filters: Application[] } & TemplateReference)
  | ({ type: "from"; names: { name: string; alias: string }[] } & TemplateReference)
  | { type: "extends"; template: Expression }
  | { type: "block"; name: string; scoped: boolean; required: boolean; body: Statement[] }
);

export type StatementOf<T extends Statement["type"]> = Statement & { type: T };
