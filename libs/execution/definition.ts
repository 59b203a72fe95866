import type { Dict, Value } from "../python/index.ts";
import type { ExecutionContext } from "./context.ts";
import type { Needy } from "./needs.ts";
import type { ArgumentsOf, ParameterList } from "./parameters.ts";
import { invoker, type Signature, type Surplus } from "./signature.ts";

/**
 * How a minion runs a function.
 * - `quick`: read-only and short. It runs in the daemon, with no journal, spool or `started` event.
 * - `supervised`: has side effects or takes time. It is journalled, and its commands get a process group.
 * - `isolated`: may hog the processor or load much code. It is journalled, and gets a process of its own.
 */
export type RunMode = "quick" | "supervised" | "isolated";

export interface ExecutionFunction extends Needy {
  readonly doc: string;
  readonly mode: RunMode;
  /** The outputter that suits its return, when that isn't `nested`. */
  readonly outputter?: string;
  /** The pure function behind this one, when a call with these keywords needs only the facts at hand. */
  asPure?(kwargs: Dict): PureFunction | undefined;
  invoke(args: readonly Value[], kwargs: Dict, context: ExecutionContext): Value | Promise<Value>;
}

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

/** All that a pure function may know. */
export interface Facts {
  readonly id: string;
  readonly grains: Dict;
  readonly pillar: Dict;
  /** The configuration, under Salt's keys. */
  readonly opts: Dict;
}

/** A function of facts alone, so it serves in jobs, in state templates and in pillar templates alike. */
export interface PureFunction extends Needy {
  readonly doc: string;
  /** A minion fetches its pillar only for calls that need it. */
  readonly needsPillar?: boolean | ((args: readonly Value[], kwargs: Dict) => boolean);
  /** On a minion it also takes `pillarenv` and `saltenv`, which choose the pillar that it is given. */
  readonly takesPillarenv?: boolean;
  invoke(args: readonly Value[], kwargs: Dict, facts: Facts): Value;
}

export type PureModule = Readonly<Record<string, PureFunction>>;

export function definePureFunction<P extends ParameterList>(
  definition: Signature<P> &
    Pick<PureFunction, "doc" | "needs" | "needsPillar" | "takesPillarenv"> & {
      run(named: ArgumentsOf<P>, facts: Facts, surplus: Surplus): Value;
    },
): PureFunction {
  return { ...definition, invoke: invoker(definition, definition.run) };
}
