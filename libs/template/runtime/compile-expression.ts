import { fail } from "../errors.ts";
import { HOST_FILTERS } from "../filters/host.ts";
import { type BuiltinKind, findBuiltin } from "../filters/index.ts";
import { hasUnstableSeed } from "../filters/random.ts";
import { unavailable } from "../filters/tests.ts";
import { spend } from "../limits.ts";
import { getAttribute, getItem } from "../methods/access.ts";
import { after, type Eventual, firstResult, mapInOrder } from "../pending.ts";
import type { Application, Argument, ComparisonOperator, Expression, ExpressionOf } from "../syntax/ast.ts";
import { SyntaxFault } from "../syntax/lexer.ts";
import { applySign, calculate, concatenate } from "../values/arithmetic.ts";
import { invoke } from "../values/builtin.ts";
import { iterate } from "../values/coerce.ts";
import { contains, equal, order, store } from "../values/compare.ts";
import {
  defined,
  type Item,
  type Keywords,
  kindOf,
  type Mapping,
  NO_KEYWORDS,
  OMITTED,
  TemplateObject,
  Tuple,
  truth,
} from "../values/item.ts";
import { escapeHtml, str } from "../values/print.ts";
import { slice } from "../values/subscript.ts";
import { globalNamed } from "./globals.ts";
import { hostFunction } from "./salt-functions.ts";
import type { Evaluator, Scope } from "./scope.ts";

/** Where an expression stands. */
export interface Setting {
  /** Under a condition, an unknown filter or test is an error only if it is reached. */
  isConditional: boolean;
}

interface Arguments {
  args: Item[];
  kwargs: Keywords;
}

const COMPARISONS: Record<ComparisonOperator, (left: Item, right: Item) => boolean> = {
  "==": (left, right) => equal(left, right),
  "!=": (left, right) => !equal(left, right),
  "<": (left, right) => order(left, right) < 0,
  "<=": (left, right) => order(left, right) <= 0,
  ">": (left, right) => order(left, right) > 0,
  ">=": (left, right) => order(left, right) >= 0,
  in: (left, right) => contains(right, left),
  "not in": (left, right) => !contains(right, left),
};

const MARKUP_FILTERS = ["safe", "e", "escape", "forceescape", "json", "yaml", "xml", "python"];

/** Text carries no mark at run time, so what is safe in HTML is known from the filter that made it. */
function isMarkup(node: Expression): boolean {
  return node.type === "filter" && MARKUP_FILTERS.includes(node.applied.name);
}

export function compileExpression(node: Expression, setting: Setting): Evaluator {
  const { line } = node;
  const from = (operands: Expression[], compute: (items: Item[]) => Item) =>
    withOperands(operands, line, setting, compute);
  const onto = (subject: Expression, next: (item: Item, scope: Scope) => Eventual<Item>) =>
    withOperand(subject, line, setting, next);

  switch (node.type) {
    case "constant":
      return () => node.value;
    case "name":
      return (scope) => {
        const item = scope.find(node.name);
        return item === undefined ? globalNamed(node.name, scope) : item;
      };
    case "list":
      return from(node.items, (items) => items);
    case "tuple":
      return from(node.items, (items) => new Tuple(items));
    case "dict":
      return from(node.entries.flat(), dictOf);
    case "concat":
      return from(node.items, (items) => items.map(str).reduce(concatenate));
    case "attribute":
      return onto(node.subject, (subject) => getAttribute(subject, node.name));
    case "item": {
      const description = describeKey(node.key);
      return from([node.subject, node.key], ([subject = null, key = null]) =>
        getItem(subject, key, description),
      );
    }
    case "slice":
      return from([node.subject, ...node.bounds], ([subject = null, ...bounds]) => slice(subject, bounds));
    case "call":
      return compileCall(node, setting);
    case "filter":
    case "test": {
      const apply = compileApplication(node.type, node.applied, setting);
      if (isMarkup(node.subject) && node.applied.name === "escaped") return onto(node.subject, () => true);
      if (isMarkup(node.subject) && /^e(scape)?$/.test(node.applied.name)) return onto(node.subject, str);
      return onto(node.subject, apply);
    }
    case "not":
      return onto(node.subject, (subject) => !truth(subject));
    case "negative":
    case "positive":
      return onto(node.subject, (subject) => applySign(node.type === "negative" ? -1 : 1, subject));
    case "and":
    case "or": {
      const right = compileExpression(node.right, setting);
      const decisive = node.type === "or";
      return onto(node.left, (left, scope) => (truth(left) === decisive ? left : right(scope)));
    }
    case "arithmetic":
      return from([node.left, node.right], ([left = null, right = null]) =>
        calculate(node.operator, left, right),
      );
    case "comparison":
      return compileComparison(node, setting);
    case "conditional": {
      const inner = { isConditional: true };
      const whenTrue = compileExpression(node.whenTrue, inner);
      const whenFalse = node.whenFalse ? compileExpression(node.whenFalse, inner) : () => OMITTED;
      return withOperand(node.test, line, inner, (test, scope) =>
        truth(test) ? whenTrue(scope) : whenFalse(scope),
      );
    }
  }
}

export function compileText(
  node: Expression,
  setting: Setting,
  escapes: boolean,
): (scope: Scope) => Eventual<string> {
  const show = escapes && !isMarkup(node) ? escapeHtml : str;
  return withOperand(node, node.line, setting, (item, scope) => {
    const text = show(item);
    scope.page.run.host.guard?.notePrinted(item, text);
    return text;
  });
}

/** Evaluates one operand, then goes on at this line. */
export function withOperand<T>(
  operand: Expression,
  line: number,
  setting: Setting,
  next: (item: Item, scope: Scope) => Eventual<T>,
): (scope: Scope) => Eventual<T> {
  const evaluate = compileExpression(operand, setting);
  return (scope) =>
    after(evaluate(scope), (item) => {
      scope.at(line);
      return next(item, scope);
    });
}

function withOperands<T>(
  operands: Expression[],
  line: number,
  setting: Setting,
  compute: (items: Item[]) => T,
): (scope: Scope) => Eventual<T> {
  const evaluators = operands.map((operand) => compileExpression(operand, setting));
  return (scope) =>
    after(
      mapInOrder(evaluators, (evaluate) => evaluate(scope)),
      (items) => {
        scope.at(line);
        spend(items.length / 8);
        return compute(items);
      },
    );
}

function dictOf(keysAndValues: Item[]): Mapping {
  const mapping: Mapping = new Map();
  for (let at = 0; at < keysAndValues.length; at += 2) {
    store(mapping, keysAndValues[at] as Item, keysAndValues[at + 1] as Item);
  }
  return mapping;
}

function describeKey(key: Expression): string {
  if (key.type === "constant")
    return typeof key.value === "string" ? `attribute '${key.value}'` : `element ${str(key.value)}`;
  return key.type === "name" ? `element for the key in '${key.name}'` : "element for the computed key";
}

function compileComparison(node: ExpressionOf<"comparison">, setting: Setting): Evaluator {
  const links = node.links.map(([operator, operand]) => ({
    holds: COMPARISONS[operator],
    operand: compileExpression(operand, setting),
  }));
  return withOperand(node.subject, node.line, setting, (first, scope) => {
    let left = first;
    const broken = firstResult(links, ({ holds, operand }) =>
      after(operand(scope), (right) => {
        scope.at(node.line);
        if (!holds(left, right)) return true;
        left = right;
        return undefined;
      }),
    );
    return after(broken, (isBroken) => !isBroken);
  });
}

function compileArguments(
  written: Argument[],
  line: number,
  setting: Setting,
): (scope: Scope) => Eventual<Arguments> {
  const operands = written.map(({ value }) => value);
  const isSimple = written.every(({ kind }) => kind === "positional");
  return withOperands(operands, line, setting, (items) =>
    isSimple ? { args: items, kwargs: NO_KEYWORDS } : arrange(written, items),
  );
}

function arrange(written: Argument[], items: Item[]): Arguments {
  let args: Item[] = [];
  const kwargs = new Map<string, Item>();
  const add = (name: Item, item: Item) => {
    if (typeof name !== "string") fail("the keys after '**' must be strings");
    if (kwargs.has(name)) fail("a keyword argument is given twice");
    kwargs.set(name, item);
  };
  for (const [at, argument] of written.entries()) {
    const item = items[at] as Item;
    if (argument.kind === "keyword") add(argument.name, item);
    else if (argument.kind === "positional") args.push(item);
    else if (argument.kind === "*") args = args.concat(iterate(item));
    else if (item instanceof Map) for (const [name, member] of item) add(name, member);
    else fail(`'**' needs a dict, not '${kindOf(defined(item))}'`);
  }
  return { args, kwargs };
}

/** `caller` is for a `call` block, which passes its body as one more keyword argument. */
export function compileCall(
  node: ExpressionOf<"call">,
  setting: Setting,
  caller?: (scope: Scope) => Item,
): Evaluator {
  const evaluateArguments = compileArguments(node.args, node.line, setting);
  return withOperand(node.subject, node.line, setting, (callee, scope) =>
    after(evaluateArguments(scope), ({ args, kwargs }) => {
      if (!(callee instanceof TemplateObject && callee.call))
        fail(`'${kindOf(callee)}' object is not callable`);
      return callee.call(args, caller ? new Map(kwargs).set("caller", caller(scope)) : kwargs);
    }),
  );
}

export function compileApplication(
  kind: BuiltinKind,
  { name, args: written, line }: Application,
  setting: Setting,
): (subject: Item, scope: Scope) => Eventual<Item> {
  const builtin = findBuiltin(kind, name);
  const onHost = kind === "filter" ? HOST_FILTERS.get(name) : undefined;
  if (!builtin && !onHost && !setting.isConditional) {
    const fault = unavailable(kind, name);
    throw new SyntaxFault(line, fault.message, fault);
  }
  const label = `${kind} '${name}'`;
  const evaluateArguments = compileArguments(written, line, setting);
  return (subject, scope) =>
    after(evaluateArguments(scope), ({ args, kwargs }) => {
      const { run } = scope.page;
      if (onHost && run.host.hasFunction(onHost))
        return hostFunction(run, onHost).call([subject, ...args], kwargs);
      if (!builtin) throw unavailable(kind, name);
      if (hasUnstableSeed(name, args, kwargs)) run.host.noteDifference?.(`filter:${name}:text seed`);
      const guard = kind === "filter" && run.host.guard;
      if (guard) return guard.filter(name, subject, (given) => invoke(label, builtin, given, args, kwargs));
      return invoke(label, builtin, subject, args, kwargs);
    });
}
