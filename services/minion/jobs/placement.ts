import type { RunMode } from "../../../libs/execution/index.ts";
import { which } from "../../../libs/host/system/index.ts";
import type { Call } from "../../../libs/protocol/index.ts";

/** Their functions run commands that may take long, or that restart the minion. */
const COMMAND_MODULES = new Set(
  `acme apache archive cmd docker gem git locale mount mysql nginx npm pip pkg postgres rabbitmq service system user
  virtualenv zfs`.split(/\s+/),
);
const RUNS_ONE_COMMAND = /^cmd\.(run|shell|run_all|run_stdout|run_stderr|retcode)$/;
/** These need nothing of the daemon while the command runs, and a shell passes them on unchanged. */
const PLAIN_OPTIONS = new Set(["cwd", "ignore_retcode", "redirect_stderr", "rstrip", "success_retcodes"]);
/** The keeper gets the command quoted, in one variable, and Linux limits the size of that. */
const MAX_PLAIN_LENGTH = 8192;

/**
 * Where a job runs. One in a `process` of its own outlives the daemon, and so does a plain command, for which a
 * `shell` is keeper enough and far cheaper.
 */
export function placeOf(
  calls: readonly Call[],
  mode: RunMode,
  isJournalled: boolean,
): "daemon" | "shell" | "process" {
  if (mode === "isolated") return "process";
  if (!isJournalled || !calls.some(runsCommands)) return "daemon";
  return calls.length === 1 && calls.every(isPlainCommand) && canStartSessions() ? "shell" : "process";
}

let setsid: string | undefined;

function canStartSessions(): boolean {
  setsid ??= which("setsid");
  return setsid !== undefined;
}

function runsCommands({ fun }: Call): boolean {
  return COMMAND_MODULES.has(fun.slice(0, fun.indexOf("."))) && fun !== "cmd.run_bg";
}

function isPlainCommand({ fun, args, kwargs }: Call): boolean {
  return (
    RUNS_ONE_COMMAND.test(fun) &&
    args.length === 1 &&
    args.every((line) => !Array.isArray(line) && String(line).length <= MAX_PLAIN_LENGTH) &&
    Array.from(kwargs.keys()).every((key) => PLAIN_OPTIONS.has(String(key)))
  );
}
