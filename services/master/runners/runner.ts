import {
  type ArgumentsOf,
  bindArguments,
  type ParameterList,
  type Signature,
  type Surplus,
} from "../../../libs/execution/index.ts";
import type { Dict, Value } from "../../../libs/python/index.ts";
import type { ClockSkews } from "../serving/greetings.ts";
import type { Term } from "../term.ts";

export interface RunnerContext extends Term {
  readonly skews: ClockSkews;
}

export interface RunnerResult {
  readonly value: Value;
  readonly failed?: boolean;
}

/** A `brine-run` function that the master answers. */
export interface Runner {
  /** Whether a read-only operator may call it: true only when it shows no pillar. */
  readonly forReadOnly: boolean;
  invoke(args: readonly Value[], kwargs: Dict, context: RunnerContext): Promise<RunnerResult>;
}

export function defineRunner<P extends ParameterList>(
  definition: Signature<P> & {
    forReadOnly: boolean;
    run(named: ArgumentsOf<P>, context: RunnerContext, surplus: Surplus): Promise<RunnerResult>;
  },
): Runner {
  return {
    forReadOnly: definition.forReadOnly,
    invoke(args, kwargs, context) {
      const { named, surplus } = bindArguments(definition, args, kwargs);
      return definition.run(named, context, surplus);
    },
  };
}
