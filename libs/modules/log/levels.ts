import { anyValue, type ExecutionContext, type LogLevel } from "../../execution/index.ts";
import { pythonStr, type Value } from "../../python/index.ts";

const LEVELS: Record<string, LogLevel> = {
  debug: "debug",
  info: "info",
  warning: "warn",
  error: "error",
  exception: "error",
  critical: "fatal",
};

function writer(level: LogLevel) {
  return {
    doc: `Writes a message to the minion's log at the level ${level}.`,
    params: { message: anyValue },
    run({ message }: { message: Value }, context: Pick<ExecutionContext, "log">) {
      context.log(level, pythonStr(message));
      return true;
    },
  };
}

/** One function for each of Python's levels. */
export function eachLevel<T>(define: (definition: ReturnType<typeof writer>) => T): Record<string, T> {
  return Object.fromEntries(Object.entries(LEVELS).map(([name, level]) => [name, define(writer(level))]));
}
