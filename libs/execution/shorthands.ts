import type { Value } from "../python/index.ts";
import type { ExecutionContext, ExecutionFunction, RunMode } from "./context.ts";
import { defineFunction } from "./definition.ts";
import type { ArgumentsOf, ParameterList } from "./parameters.ts";

function definer(mode: RunMode) {
  return <P extends ParameterList>(
    doc: string,
    params: P,
    run: (named: ArgumentsOf<P>, context: ExecutionContext) => Value | Promise<Value>,
  ): ExecutionFunction => defineFunction({ doc, mode, params, run });
}

/** Defines a short, read-only function with a fixed list of parameters. */
export const query = definer("quick");

/** Defines a function with a fixed list of parameters that changes something or takes time. */
export const action = definer("supervised");
