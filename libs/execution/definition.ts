import type { Dict, Value } from "../python/index.ts";
import type { ExecutionContext } from "./context.ts";
import type { ArgumentsOf, ParameterList } from "./parameters.ts";
import { bindArguments, type Signature, type Surplus } from "./signature.ts";

/**
 * How a minion runs a function.
 * - `quick`: read-only and short. It runs in the daemon, with no journal, spool or `started` event.
 * - `supervised`: has side effects or takes time. It is journalled, and its commands get a process group.
 * - `isolated`: may hog the processor or load much code. It is journalled, and gets a process of its own.
 */
export type RunMode = "quick" | "supervised" | "isolated";

export interface ExecutionFunction extends Signature {
  readonly doc: string;
  readonly mode: RunMode;
  /** The outputter that suits its return, when that isn't `nested`. */
  readonly outputter?: string;
  invoke(args: readonly Value[], kwargs: Dict, context: ExecutionContext): Value | Promise<Value>;
}

/** Functions by their name within the module: `run` for `cmd.run`. */
export type ExecutionModule = Readonly<Record<string, ExecutionFunction>>;

export function defineFunction<P extends ParameterList>(
  definition: Signature<P> &
    Pick<ExecutionFunction, "doc" | "mode" | "outputter"> & {
      run(named: ArgumentsOf<P>, context: ExecutionContext, surplus: Surplus): Value | Promise<Value>;
    },
): ExecutionFunction {
  return {
    ...definition,
    invoke(args, kwargs, context) {
      const { named, surplus } = bindArguments(definition, args, kwargs);
      return definition.run(named, context, surplus);
    },
  };
}

/** All that a pure function may know. */
export interface Facts {
  readonly id: string;
  readonly grains: Dict;
  readonly pillar: Dict;
  /** The configuration, under Salt's keys. */
  readonly opts: Dict;
}

/** A function of facts alone, so it serves in jobs, in state templates and in pillar templates alike. */
export interface PureFunction extends Signature {
  readonly doc: string;
  /** A minion fetches its pillar only for calls that need it. */
  readonly needsPillar?: boolean | ((args: readonly Value[], kwargs: Dict) => boolean);
  invoke(args: readonly Value[], kwargs: Dict, facts: Facts): Value;
}

export function definePureFunction<P extends ParameterList>(
  definition: Signature<P> &
    Pick<PureFunction, "doc" | "needsPillar"> & {
      run(named: ArgumentsOf<P>, facts: Facts, surplus: Surplus): Value;
    },
): PureFunction {
  return {
    ...definition,
    invoke(args, kwargs, facts) {
      const { named, surplus } = bindArguments(definition, args, kwargs);
      return definition.run(named, facts, surplus);
    },
  };
}
