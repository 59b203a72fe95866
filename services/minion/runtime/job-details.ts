import type { ExecutionContext } from "../../../libs/execution/index.ts";

export type LogLevel = "debug" | "info" | "warn" | "error" | "fatal";

/** What this runtime's contexts hold beyond `ExecutionContext`. */
export interface JobDetails {
  /** 0 for the function that the operator called, 1 for one that it called, and so on. */
  readonly callDepth: number;
  /** Gets what `log.*` and the mine have to say. */
  readonly log?: (level: LogLevel, message: string) => void;
}

/** Whether the operator called this function, rather than a template, a state or another function. */
export function isDirectCall(context: ExecutionContext & Partial<JobDetails>): boolean {
  return context.callDepth === 0;
}

/** Writes to the minion's log. Without one, warnings and errors go to standard error. */
export function writeLog(
  context: ExecutionContext & Partial<JobDetails>,
  level: LogLevel,
  message: string,
): void {
  if (context.log) context.log(level, message);
  else if (level !== "debug" && level !== "info")
    process.stderr.write(`[${level.toUpperCase()}] ${message}\n`);
}
