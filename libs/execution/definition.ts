import type { Value } from "../python/index.ts";
import type { ExecutionContext, ExecutionFunction } from "./context.ts";
import type { ArgumentsOf, ParameterList } from "./parameters.ts";
import { invoker, type Signature, type Surplus } from "./signature.ts";

/** Functions by their name within the module: `run` for `cmd.run`. */
export type ExecutionModule = Readonly<Record<string, ExecutionFunction>>;

export function defineFunction<P extends ParameterList>(
  definition: Signature<P> &
    Pick<ExecutionFunction, "doc" | "mode" | "outputter" | "needs"> & {
      run(named: ArgumentsOf<P>, context: ExecutionContext, surplus: Surplus): Value | Promise<Value>;
    },
): ExecutionFunction {
  return { ...definition, invoke: invoker(definition, definition.run) };
}
