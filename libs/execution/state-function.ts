import type { Dict } from "../python/index.ts";
import type { ExecutionContext } from "./context.ts";
import type { ArgumentsOf, ParameterList } from "./parameters.ts";
import { invoker, type Signature, type Surplus } from "./signature.ts";

export interface StateResult {
  /** `null` when test mode predicts a change. */
  readonly result: boolean | null;
  readonly comment: string;
  /** Absent or empty unless something changed, or would. */
  readonly changes?: Dict;
  readonly warnings?: readonly string[];
}

export interface StateContext extends ExecutionContext {
  /** Change nothing; say what would change. */
  readonly test: boolean;
  readonly saltenv: string;
  readonly sls: string;
  readonly stateId: string;
  /** Renders Jinja text with the variables that an SLS file has, plus `variables`. `path` is for imports and errors. */
  renderTemplate(source: string, path: string, variables: Dict, saltenv?: string): Promise<string>;
  /** Lives for one state run, for such things as "the package lists were refreshed". */
  readonly runCache: Map<string, unknown>;
  /** The states that this one requires directly, so that `clean` can spare what they manage. */
  requiredStates?(): { module: string; fun: string; name: string; kwargs: Dict }[];
  /** For `react`: the watched states that changed, each as `module: id`. */
  readonly watchedChanges: readonly string[];
}

/**
 * The shape of every state function. The runner handles requisites and the global arguments, and turns a
 * thrown error into a failed state. A function that declares `check_cmd` as a parameter handles it itself.
 */
export interface StateFunction extends Signature {
  apply(kwargs: Dict, context: StateContext): Promise<StateResult>;
  /** Salt's `mod_watch`: runs after `apply` made no changes, when a watched or listened-to state did. */
  react?(kwargs: Dict, context: StateContext): Promise<StateResult>;
  /** The execution functions that its arguments name, for `state.check` to look up. */
  calls?(name: string, surplus: Surplus): string[];
}

/** Functions by their name within the module: `managed` for `file.managed`. */
export type StateModule = Readonly<Record<string, StateFunction>>;

type Step<P extends ParameterList> = (
  named: ArgumentsOf<P>,
  context: StateContext,
  surplus: Surplus,
) => StateResult | Promise<StateResult>;

export function defineState<P extends ParameterList>(
  definition: Signature<P> & Pick<StateFunction, "calls"> & { apply: Step<P>; react?: Step<P> },
): StateFunction {
  const bound = (step: Step<P>) => {
    const invoke = invoker(definition, step);
    return async (kwargs: Dict, context: StateContext) => invoke([], kwargs, context);
  };
  return {
    ...definition,
    apply: bound(definition.apply),
    react: definition.react && bound(definition.react),
  };
}
