import {
  type CommandResult,
  type CommandSpec,
  type ExecutionContext,
  NotThereError,
} from "../../execution/index.ts";
import { type Dict, dict, isDict, pythonStr } from "../../python/index.ts";
import { probe } from "../files/index.ts";
import { type CommandRunner, findUser, toolFailure, which } from "../system/index.ts";

/** The path of the first of these programs that the host has. */
export function findProgram(names: readonly string[], software: string): string {
  for (const name of names) {
    const path = which(name);
    if (path) return path;
  }
  throw new NotThereError(`${names[0]} was not found. Install ${software}.`);
}

/** Runs an application's program. A missing user or folder is one that an earlier state may make. */
export async function tryProgram(runner: CommandRunner, command: CommandSpec): Promise<CommandResult> {
  const { runas, cwd } = command;
  if (runas !== undefined && !(await findUser(runas)))
    throw new NotThereError(`User '${runas}' is not available`);
  if (cwd !== undefined && !(await probe(cwd))) throw new NotThereError(`The folder ${cwd} does not exist.`);
  return runner.run(command);
}

/** As `tryProgram`, but throws the program's complaint. */
export async function runProgram(runner: CommandRunner, command: CommandSpec): Promise<CommandResult> {
  return succeeded(command.argv[0] ?? "", await tryProgram(runner, command));
}

export function succeeded(program: string, result: CommandResult): CommandResult {
  if (result.retcode === 0) return result;
  const { stdout, stderr } = result;
  throw toolFailure(program, { ...result, stdout: hideLogins(stdout), stderr: hideLogins(stderr) });
}

/** Hides the user and password of each URL in a text. */
export function hideLogins(message: string): string {
  return message.replace(/(:\/\/)[^\s/]+@/g, "$1****@");
}

/** What `cmd.run_all` would return. */
export function commandReport({ pid, retcode, stdout, stderr }: CommandResult): Dict {
  return dict({ pid, retcode, stdout: hideLogins(stdout.trimEnd()), stderr: hideLogins(stderr.trimEnd()) });
}

/** What a control program such as `nginx -s` said. A failure also fails the job. */
export async function controlReport(context: ExecutionContext, argv: readonly string[]): Promise<string> {
  const { retcode, stdout, stderr } = await context.run({ argv });
  if (retcode !== 0) context.setRetcode(1);
  const outcome = retcode === 0 ? "completed successfully!" : `ended with exit code ${retcode}.`;
  return stderr.trim() || stdout.trim() || `Command: "${argv.join(" ")}" ${outcome}`;
}

/** `--name=value`, `--name` for true, once for each item of a list, and nothing for what is unset or false. */
export function longOptions(
  options: Record<string, string | number | boolean | readonly string[] | undefined>,
): string[] {
  return Object.entries(options).flatMap(([name, given]) =>
    [given ?? []].flat().flatMap((value) => {
      if (value === false || value === "") return [];
      return value === true ? `--${name}` : `--${name}=${value}`;
    }),
  );
}

/** Reads keys such as `postgres.host` from the configuration, grains and pillar. An empty one is unset. */
export async function settingsOf(
  context: ExecutionContext,
  prefix: string,
): Promise<(key: string) => string | undefined> {
  const found = await context.call("config.option", [`${prefix}*`], dict({ wildcard: true }));
  return (key) => {
    const value = isDict(found) ? found.get(prefix + key) : undefined;
    return value ? pythonStr(value) : undefined;
  };
}
