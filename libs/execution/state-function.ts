import { type Dict, isEqual, type Value } from "../python/index.ts";
import type { ArgumentRules, StateContext, StateFunction, StateResult } from "./context.ts";
import { UnknownKeywordsError } from "./errors.ts";
import type { ArgumentsOf, ParameterList } from "./parameters.ts";
import { invoker, type Signature, type Surplus } from "./signature.ts";

/** Functions by their name within the module: `managed` for `file.managed`. */
export type StateModule = Readonly<Record<string, StateFunction>>;

type Step<P extends ParameterList> = (
  named: ArgumentsOf<P>,
  context: StateContext,
  surplus: Surplus,
) => StateResult | Promise<StateResult>;

/** Whether an argument that Brine lacks asks for nothing: it is `None`, or Salt's default. */
export function asksForNothing(value: Value, saltDefault: Value): boolean {
  return value === null || isEqual(value, saltDefault ?? false);
}

/** For a call from another state, which no runner has sorted. What Brine lacks must not pass for a variable. */
function withoutLacking(kwargs: Dict, { lacks }: ArgumentRules): Dict {
  const given = Object.entries(lacks ?? {}).filter(([key]) => kwargs.has(key));
  if (given.length === 0) return kwargs;
  const refused = given.filter(([key, saltDefault]) => !asksForNothing(kwargs.get(key) ?? null, saltDefault));
  if (refused.length > 0) throw new UnknownKeywordsError(refused.map(([key]) => key));
  return new Map([...kwargs].filter(([key]) => !given.some(([lacking]) => lacking === key)));
}

export function defineState<P extends ParameterList>(
  definition: Signature<P> &
    ArgumentRules &
    Pick<StateFunction, "doc" | "calls"> & { apply: Step<P>; react?: Step<P> },
): StateFunction {
  const signature = definition.templateVariables ? { ...definition, varkwargs: "variables" } : definition;
  const bound = (step: Step<P>) => {
    const invoke = invoker(signature, step);
    return async (kwargs: Dict, context: StateContext) =>
      invoke([], withoutLacking(kwargs, definition), context);
  };
  return {
    ...definition,
    apply: bound(definition.apply),
    react: definition.react && bound(definition.react),
  };
}
