import {
  type ArgumentsOf,
  bindArguments,
  INVALID,
  optional,
  type ParameterList,
  parameter,
} from "../../libs/execution/index.ts";
import type { Lag } from "../../libs/protocol/index.ts";
import type { Dict, Value } from "../../libs/python/index.ts";
import { EXIT } from "../exit.ts";
import type { Operator } from "../operator.ts";
import { counted } from "../terminal/wording.ts";
import type { RunOptions } from "./command-line.ts";

export interface RunnerContext {
  readonly operator: Operator;
  readonly options: RunOptions;
}

/** A function of `brine-run`. It prints its own result, and gives the exit code. */
export interface Runner {
  readonly doc: string;
  readonly params: ParameterList;
  invoke(args: Value[], kwargs: Dict, context: RunnerContext): Promise<number>;
}

interface Definition<P extends ParameterList, Result> {
  readonly doc: string;
  readonly params: P;
  run(named: ArgumentsOf<P>, operator: Operator, options: RunOptions): Promise<Result>;
}

export function defineRunner<P extends ParameterList>(definition: Definition<P, number>): Runner {
  return {
    ...definition,
    invoke: (args, kwargs, { operator, options }) =>
      definition.run(bindArguments(definition, args, kwargs).named, operator, options),
  };
}

/** A runner that gives one value to print. */
export function defineQuery<P extends ParameterList>(definition: Definition<P, Value>): Runner {
  return defineRunner({
    ...definition,
    async run(named, operator, options) {
      operator.printer.print(await definition.run(named, operator, options));
      return EXIT.ok;
    },
  });
}

/** Holds the place of one of Salt's parameters, and refuses any use of it. */
export const unsupported = optional(
  parameter<undefined>("left out, since Brine doesn't support it", (value) =>
    value === false ? undefined : INVALID,
  ),
);

export function warnOfLag({ terminal }: Operator, lag: Lag | undefined): void {
  if (!lag) return;
  const behind = `${counted(lag.events, "event")} (${Math.ceil(lag.seconds)} s)`;
  terminal.warn(`The job cache lags the log by ${behind}, so this answer may be out of date.`);
}
