import type { Dict, Value } from "../python/index.ts";
import type { Needy } from "./needs.ts";
import type { ArgumentsOf, ParameterList } from "./parameters.ts";
import { invoker, type Signature, type Surplus } from "./signature.ts";

/** All that a pure function may know. */
export interface Facts {
  readonly id: string;
  readonly grains: Dict;
  readonly pillar: Dict;
  /** The configuration, under Salt's keys. */
  readonly opts: Dict;
  /** Whether the configuration has this path, and keeps it out of `opts` as a secret. */
  isWithheld?(path: Value, delimiter: string): boolean;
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
