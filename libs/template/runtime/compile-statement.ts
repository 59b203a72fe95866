import { fail } from "../errors.ts";
import { spend } from "../limits.ts";
import { after, type Eventual, firstResult, mapInOrder } from "../pending.ts";
import type { AssignmentTarget, Expression, MacroDefinition, Statement, StatementOf } from "../syntax/ast.ts";
import { SyntaxFault } from "../syntax/lexer.ts";
import { iterate } from "../values/coerce.ts";
import { type Item, Namespace, truth } from "../values/item.ts";
import { str } from "../values/print.ts";
import { BlockReference } from "./blocks.ts";
import {
  compileApplication,
  compileCall,
  compileExpression,
  compileText,
  type Setting,
  withOperand,
} from "./compile-expression.ts";
import { compileExtends, compileFromImport, compileImport, compileInclude } from "./compile-import.ts";
import { Loop } from "./loop.ts";
import { Macro } from "./macro.ts";
import { type Block, type CompiledTemplate, type Executor, type Jump, Output, type Scope } from "./scope.ts";

interface Place extends Setting {
  isInLoop: boolean;
  escapes: boolean;
  blocks: Map<string, Block>;
}

export function compileTemplate(statements: Statement[]): CompiledTemplate {
  const blocks = new Map<string, Block>();
  return {
    body: compileBody(statements, { isConditional: false, isInLoop: false, escapes: false, blocks }),
    blocks,
  };
}

function compileBody(statements: Statement[], place: Place): Executor {
  const executors = statements.map((statement) => compileStatement(statement, place));
  const steps = executors.length / 4;
  return (scope, output) => {
    spend(steps);
    return firstResult(executors, (execute) => execute(scope, output));
  };
}

function compileStatement(node: Statement, place: Place): Executor {
  switch (node.type) {
    case "text":
      return (_, output) => output.write(node.text, true);
    case "print": {
      const text = compileText(node.value, place, place.escapes);
      const isOwn = isLiteral(node.value);
      return (scope, output) => after(text(scope), (printed) => output.write(printed, isOwn));
    }
    case "do":
      return withOperand(node.value, node.line, place, () => undefined);
    case "set":
      return withOperand(node.value, node.line, place, (item, scope) => assign(node.target, item, scope));
    case "if":
      return compileIf(node, { ...place, isConditional: true });
    case "for":
      return compileFor(node, place);
    case "break":
    case "continue":
      if (!place.isInLoop) throw new SyntaxFault(node.line, `'${node.type}' is outside a loop`);
      return () => node.type;
    case "capture":
      return compileCapture(node, place);
    case "with":
      return compileWith(node, place);
    case "group":
      return compileBody(node.body, place);
    case "autoescape":
      return compileWith({ ...node, type: "with", bindings: [] }, { ...place, escapes: node.enabled });
    case "macro": {
      const create = compileMacro(node.macro, place);
      return (scope) => scope.set(node.macro.name, create(scope));
    }
    case "call": {
      const call = compileCall(node.call, place, compileMacro(node.caller, place));
      return (scope, output) => after(call(scope), (item) => output.write(str(item)));
    }
    case "include":
      return compileInclude(node, place);
    case "import":
      return compileImport(node, place);
    case "from":
      return compileFromImport(node, place);
    case "extends":
      return compileExtends(node, place);
    case "block":
      return compileBlock(node, place);
  }
}

/** Whether it gives only what stands in the template, as `"," if not loop.last` does. */
function isLiteral(node: Expression): boolean {
  if (node.type !== "conditional") return node.type === "constant";
  return isLiteral(node.whenTrue) && (!node.whenFalse || isLiteral(node.whenFalse));
}

function assign(target: AssignmentTarget, item: Item, scope: Scope): undefined {
  if (target.type === "name") scope.set(target.name, item);
  else if (target.type === "field") {
    const namespace = scope.find(target.namespace);
    if (!(namespace instanceof Namespace))
      fail(`'${target.namespace}' is not a namespace, so its attributes cannot be set`);
    namespace.fields.set(target.name, item);
  } else {
    const items = iterate(item);
    if (items.length !== target.targets.length) {
      fail(`cannot unpack ${items.length} value(s) into ${target.targets.length} variables`);
    }
    for (const [at, inner] of target.targets.entries()) assign(inner, items[at] as Item, scope);
  }
}

function compileTest(test: Expression, place: Place): (scope: Scope) => Eventual<boolean> {
  return withOperand(test, test.line, place, truth);
}

function compileIf(node: StatementOf<"if">, place: Place): Executor {
  return node.branches.reduceRight<Executor>(
    (otherwise, branch) => {
      const test = compileTest(branch.test, place);
      const body = compileBody(branch.body, place);
      return (scope, output) => after(test(scope), (holds) => (holds ? body : otherwise)(scope, output));
    },
    compileBody(node.otherwise, place),
  );
}

function compileFor(node: StatementOf<"for">, place: Place): Executor {
  const source = compileExpression(node.source, place);
  const test = node.test && compileTest(node.test, place);
  const body = compileBody(node.body, { ...place, isInLoop: true });
  const otherwise = compileBody(node.otherwise, place);

  const scopeFor = (item: Item, outer: Scope): Scope => {
    const scope = outer.child();
    scope.at(node.line);
    spend(1);
    assign(node.target, item, scope);
    return scope;
  };

  /** The test runs just ahead of each turn, so it sees what earlier turns changed, unless `loop` must look ahead. */
  const runLoop = (subject: Item, outer: Scope, output: Output, depth: number): Eventual<Jump> => {
    outer.at(node.line);
    const recurse = (inner: Item) => {
      const nested = new Output(outer.page.run);
      return outer.page.run.descend(() =>
        after(runLoop(inner, outer, nested, depth + 1), () => nested.finish()),
      );
    };
    const all = iterate(subject);
    const isLazy = test !== undefined && !node.looksAhead;
    const verdicts = test && !isLazy ? mapInOrder(all, (item) => test(scopeFor(item, outer))) : undefined;
    return after(verdicts, (passed) => {
      const candidates = passed ? all.filter((_, at) => passed[at]) : all;
      const accepted: Item[] = [];
      const loop = new Loop(isLazy ? accepted : candidates, depth, node.recursive ? recurse : undefined);
      // As in Jinja, `else` runs unless some turn reached the end of the body.
      let hasFinishedTurn = false;
      const stopped = firstResult(candidates, (item, position) => {
        const scope = scopeFor(item, outer);
        return after(!isLazy || test(scope), (passes) => {
          if (!passes) return undefined;
          loop.position = isLazy ? accepted.push(item) - 1 : position;
          scope.set("loop", loop);
          return after(body(scope, output), (jump) => {
            hasFinishedTurn ||= jump === undefined;
            return jump === "break" ? jump : undefined;
          });
        });
      });
      return after(stopped, () => (hasFinishedTurn ? undefined : otherwise(outer.child(), output)));
    });
  };

  return (scope, output) => after(source(scope), (subject) => runLoop(subject, scope, output, 0));
}

function compileCapture(node: StatementOf<"capture">, place: Place): Executor {
  const body = compileBody(node.body, place);
  const filters = node.filters.map((filter) => compileApplication("filter", filter, place));
  return (scope, output) => {
    const captured = new Output(scope.page.run);
    return after(body(scope.child(), captured), (jump) => {
      if (jump) return jump;
      let result: Eventual<Item> = captured.finish();
      for (const apply of filters) result = after<Item, Item>(result, (item) => apply(item, scope));
      return after<Item, Jump>(result, (item) =>
        node.target ? assign(node.target, item, scope) : output.write(str(item)),
      );
    });
  };
}

function compileWith(node: StatementOf<"with">, place: Place): Executor {
  const bindings = node.bindings.map(([target, value]) => ({
    target,
    evaluate: compileExpression(value, place),
  }));
  const body = compileBody(node.body, place);
  return (outer, output) => {
    const scope = outer.child();
    outer.at(node.line);
    const bound = firstResult(bindings, ({ target, evaluate }) =>
      after(evaluate(outer), (item) => assign(target, item, scope)),
    );
    return after(bound, () => body(scope, output));
  };
}

function compileMacro(
  { name, reads, parameters, body }: MacroDefinition,
  place: Place,
): (scope: Scope) => Macro {
  const compiled = {
    name,
    reads,
    parameters: parameters.map((each) => ({
      ...each,
      fallback: each.fallback && compileExpression(each.fallback, place),
    })),
    body: compileBody(body, { ...place, isInLoop: false }),
  };
  return (scope) => new Macro(compiled, scope);
}

function compileBlock({ name, scoped, required, body, line }: StatementOf<"block">, place: Place): Executor {
  const block = { required, body: compileBody(body, { ...place, isInLoop: false }) };
  if (place.blocks.has(name)) throw new SyntaxFault(line, `block '${name}' is defined twice`);
  place.blocks.set(name, block);
  return (scope, output) => {
    if (output.isMuted) return undefined;
    scope.at(line);
    const outer = scoped ? scope : scope.page.topScope(scope.file);
    return after(new BlockReference(name, outer).call(), (text) => output.write(text));
  };
}
