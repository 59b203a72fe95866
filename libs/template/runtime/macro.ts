import { fail } from "../errors.ts";
import { after, type Eventual, firstResult } from "../pending.ts";
import type { MacroDefinition } from "../syntax/ast.ts";
import { type Item, type Keywords, type Mapping, TemplateObject, Tuple, Undefined } from "../values/item.ts";
import { capture } from "./modules.ts";
import type { Evaluator, Executor, Scope } from "./scope.ts";

interface CompiledMacro {
  name: string;
  reads: MacroDefinition["reads"];
  parameters: { name: string; fallback: Evaluator | undefined }[];
  body: Executor;
}

export class Macro extends TemplateObject {
  readonly typeName = "Macro";
  readonly #macro: CompiledMacro;
  readonly #home: Scope;

  constructor(macro: CompiledMacro, home: Scope) {
    super();
    this.#macro = macro;
    this.#home = home;
  }

  override attribute(name: string): Item | undefined {
    if (name === "name") return this.#macro.name;
    if (name === "arguments") return new Tuple(this.#macro.parameters.map((parameter) => parameter.name));
    if (name === "caller") return this.#macro.reads.has(name);
    return name === "catch_kwargs" || name === "catch_varargs"
      ? this.#macro.reads.has(name.slice(6))
      : undefined;
  }

  override repr(): string {
    return `<Macro '${this.#macro.name}'>`;
  }

  override call(args: Item[], kwargs: Keywords): Eventual<Item> {
    const scope = this.#bind(args, kwargs);
    return scope.page.run.descend(() => {
      const filled = firstResult(this.#macro.parameters, ({ name, fallback }) => {
        if (scope.variables.has(name)) return undefined;
        const item = fallback ? fallback(scope) : new Undefined(`parameter '${name}' was not provided`);
        return after(item, (settled) => scope.set(name, settled));
      });
      return after(filled, () => capture(this.#macro.body, scope));
    });
  }

  #bind(args: Item[], kwargs: Keywords): Scope {
    const { name: macro, parameters, reads } = this.#macro;
    const scope = this.#home.child();
    const unclaimed: Mapping = new Map(kwargs);
    const claim = (name: string, item: Item | undefined) => {
      if (item !== undefined) scope.set(name, item);
      unclaimed.delete(name);
    };
    const accepts = (special: string) =>
      reads.has(special) && !parameters.some(({ name }) => name === special);
    for (const [at, { name }] of parameters.entries()) {
      if (at < args.length) scope.set(name, args[at] as Item);
      else claim(name, kwargs.get(name));
    }
    if (accepts("caller")) claim("caller", kwargs.get("caller") ?? new Undefined("no caller is defined"));
    if (accepts("kwargs")) scope.set("kwargs", unclaimed);
    else if (unclaimed.size > 0)
      fail(`macro '${macro}' takes no keyword argument '${[...unclaimed.keys()][0]}'`);
    if (accepts("varargs")) scope.set("varargs", new Tuple(args.slice(parameters.length)));
    else if (args.length > parameters.length)
      fail(`macro '${macro}' takes at most ${parameters.length} argument(s)`);
    return scope;
  }
}
