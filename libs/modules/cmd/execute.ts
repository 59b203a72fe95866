import { type ExecutionContext, ExecutionError, isDirectCall } from "../../execution/index.ts";
import { type Command, shellSplit, startInBackground, which } from "../../host/system/index.ts";
import { type Dict, dict, pythonStr } from "../../python/index.ts";
import type { CommandOptions } from "./options.ts";
import { inTerminal } from "./terminal.ts";

export interface Outcome {
  readonly pid: number;
  /** `null` for a command left running in the background. */
  readonly retcode: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export function outcomeDict(outcome: Outcome): Dict {
  return dict({ ...outcome });
}

/** As in Salt, a shell reads the command when an operator gave it, and by default not when a template did. */
export function argvOf(cmd: string | string[], options: CommandOptions, context: ExecutionContext): string[] {
  if (Array.isArray(cmd) && cmd.length !== 1) return cmd;
  if (!(options.python_shell ?? isDirectCall(context))) return Array.isArray(cmd) ? cmd : shellSplit(cmd);
  const shell = options.shell || defaultShell();
  if (!which(shell)) throw new ExecutionError(`The shell ${shell} is not available`);
  return [shell, "-c", String(cmd)];
}

function defaultShell(): string {
  const { SHELL } = process.env;
  return SHELL && !/\/(nologin|false)$/.test(SHELL) ? SHELL : "/bin/sh";
}

/** Runs `argv` with Salt's options, and sets the job's retcode. `shown` names it when it times out. */
export async function execute(
  argv: string[],
  shown: string,
  options: CommandOptions,
  context: ExecutionContext,
): Promise<Outcome> {
  const command = commandFor(options.use_vt ? inTerminal(argv, options.stdin !== undefined) : argv, options);
  if (options.bg) {
    if (options.timeout)
      throw new ExecutionError("A background command can't have a timeout. Drop one of the two.");
    return { pid: await startInBackground(command, context.signal), retcode: null, stdout: "", stderr: "" };
  }
  const result = await context.run(command);
  if (result.timedOut) {
    context.setRetcode(1);
    const stdout = options.hide_output ? "" : `${shown} : Timed out after ${options.timeout} seconds`;
    if (options.raise_err) throw new ExecutionError(stdout);
    return { pid: result.pid, retcode: 1, stdout, stderr: "" };
  }
  const forgiven =
    options.success_retcodes?.includes(result.retcode) ||
    options.success_stdout?.some((part) => result.stdout.includes(part)) ||
    options.success_stderr?.some((part) => result.stderr.includes(part));
  const retcode = forgiven ? 0 : result.retcode;
  const present = (output: string) => (options.hide_output ? "" : options.rstrip ? output.trimEnd() : output);
  if (retcode !== 0 && !options.ignore_retcode) {
    if (options.raise_err) throw new ExecutionError(present(result.stdout));
    context.setRetcode(retcode);
  }
  return { pid: result.pid, retcode, stdout: present(result.stdout), stderr: present(result.stderr) };
}

function commandFor(argv: string[], options: CommandOptions): Command {
  const env = { ...options.env };
  if (options.prepend_path) {
    const rest = env.PATH ?? (options.clean_env ? undefined : process.env.PATH);
    env.PATH = rest ? `${options.prepend_path}:${rest}` : options.prepend_path;
  }
  return {
    argv,
    env,
    cwd: options.cwd,
    cleanEnv: options.clean_env,
    stdin: inputOf(options),
    runas: options.runas || undefined,
    group: options.group || undefined,
    umask: options.umask,
    timeoutSeconds: options.timeout,
    mergeStderr: options.redirect_stderr,
    streamed: !options.hide_output,
    keepLocale: !options.reset_system_locale,
    outputEncoding: options.output_encoding,
  };
}

/** Salt lets a backslash and `n` stand for a newline, which is hard to type on a command line. */
function inputOf({ stdin, stdin_raw_newlines }: CommandOptions): string | Uint8Array | undefined {
  if (stdin === undefined || stdin instanceof Uint8Array) return stdin;
  return stdin_raw_newlines ? pythonStr(stdin) : pythonStr(stdin).replaceAll("\\n", "\n");
}

/** Applies the minion's `cmd_blacklist_glob` and `cmd_whitelist_glob` to an operator's own command. */
export async function assertPermitted(line: string, context: ExecutionContext): Promise<void> {
  const globsOf = (key: string) => [context.opts.get(key) ?? []].flat().map(pythonStr);
  const [denied, allowed] = [globsOf("cmd_blacklist_glob"), globsOf("cmd_whitelist_glob")];
  if (denied.length + allowed.length === 0 || !isDirectCall(context)) return;
  const { globMatches } = await import("../../python/regex/glob.ts");
  const matches = (glob: string) => globMatches(glob, line);
  if (denied.some(matches) || (allowed.length > 0 && !allowed.some(matches))) {
    throw new ExecutionError(`The shell command "${line}" is not permitted`);
  }
}
