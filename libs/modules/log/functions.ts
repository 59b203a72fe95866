import { type LogLevel, writeLog } from "../../../services/minion/runtime/job-details.ts";
import { anyValue, type ExecutionModule, query } from "../../execution/index.ts";
import { pythonStr } from "../../python/index.ts";

function defineLevel(level: LogLevel) {
  return query(
    `Writes a message to the minion's log at the level ${level}.`,
    { message: anyValue },
    ({ message }, context) => {
      writeLog(context, level, pythonStr(message));
      return true;
    },
  );
}

export const log: ExecutionModule = {
  debug: defineLevel("debug"),
  info: defineLevel("info"),
  warning: defineLevel("warn"),
  error: defineLevel("error"),
  exception: defineLevel("error"),
  critical: defineLevel("fatal"),
};
