import type { Dict } from "../python/index.ts";
import type { ArgumentRules, StateContext, StateFunction, StateResult } from "./context.ts";
import type { ArgumentsOf, ParameterList } from "./parameters.ts";
import { invoker, type Signature, type Surplus } from "./signature.ts";

/** Functions by their name within the module: `managed` for `file.managed`. */
export type StateModule = Readonly<Record<string, StateFunction>>;

type Step<P extends ParameterList> = (
  named: ArgumentsOf<P>,
  context: StateContext,
  surplus: Surplus,
) => StateResult | Promise<StateResult>;

export function defineState<P extends ParameterList>(
  definition: Signature<P> &
    ArgumentRules &
    Pick<StateFunction, "doc" | "calls"> & { apply: Step<P>; react?: Step<P> },
): StateFunction {
  const signature = definition.templateVariables ? { ...definition, varkwargs: "variables" } : definition;
  const bound = (step: Step<P>) => {
    const invoke = invoker(signature, step);
    return async (kwargs: Dict, context: StateContext) => invoke([], kwargs, context);
  };
  return {
    ...definition,
    apply: bound(definition.apply),
    react: definition.react && bound(definition.react),
  };
}
