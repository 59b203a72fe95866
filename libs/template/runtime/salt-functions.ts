import type { Dict, Value } from "../../python/index.ts";
import { fail } from "../errors.ts";
import type { Eventual } from "../pending.ts";
import { boundMethod, takes } from "../values/builtin.ts";
import { makePlain, toValue } from "../values/export.ts";
import {
  defined,
  type Item,
  type Keywords,
  NativeFunction,
  TemplateObject,
  Undefined,
} from "../values/item.ts";
import type { Rendering } from "./rendering.ts";

const FUNCTION_NAME = /^\w+\.\w+$/;

const METHODS = {
  get: takes<SaltFunctions>("key default?", (salt, name, fallback = null) =>
    typeof name === "string" && salt.has(name) ? salt.attribute(name) : fallback,
  ),
};

/** The `salt` variable, or one module of it such as `salt.pillar`. */
export class SaltFunctions extends TemplateObject {
  readonly typeName = "salt";
  readonly #run: Rendering;
  readonly #prefix: string;

  constructor(run: Rendering, prefix = "") {
    super();
    this.#run = run;
    this.#prefix = prefix;
  }

  override has(name: Item): boolean {
    if (typeof name !== "string") return false;
    const { host } = this.#run;
    return host.isDefined?.(this.#prefix + name) ?? host.hasFunction(this.#prefix + name);
  }

  override attribute(key: string): Item {
    const name = this.#prefix + key;
    if (!name.includes("."))
      return boundMethod<SaltFunctions>(METHODS, this, name) ?? new SaltFunctions(this.#run, `${name}.`);
    const found = this.#run.host.hasFunction(name) ? hostFunction(this.#run, name) : undefined;
    if (this.has(key)) return found ?? new NativeFunction(() => new UndefinedFunction(name).fail());
    if (!FUNCTION_NAME.test(name))
      return new Undefined("a key of 'salt' must have the form 'module.function'");
    return new UndefinedFunction(name, found);
  }
}

/** It may be callable all the same: a check has a placeholder for every function. */
class UndefinedFunction extends Undefined {
  readonly #found: NativeFunction | undefined;

  constructor(name: string, found?: NativeFunction) {
    super(`the function '${name}' is not available in templates`, { kind: "function", name });
    this.#found = found;
  }

  override call(args: Item[], kwargs: Keywords): Eventual<Item> {
    return this.#found ? this.#found.call(args, kwargs) : this.fail();
  }
}

export function hostFunction(run: Rendering, name: string): NativeFunction {
  const refuseObject = (object: TemplateObject) =>
    fail(`'${name}' cannot be given a '${defined(object).typeName}'`);
  return new NativeFunction((args, kwargs) => {
    const [positional, named] = makePlain([[...args], new Map(kwargs)], refuseObject) as [Value[], Dict];
    // The host walks data without limits, so make sure that a full walk ends.
    toValue([positional, named]);
    return run.ask(name, () => run.host.callFunction(name, positional, named));
  });
}
