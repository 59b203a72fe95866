import { type CommandResult, type ExecutionContext, ExecutionError } from "../../execution/index.ts";

export type CommandRunner = Pick<ExecutionContext, "run">;

interface ToolOptions {
  readonly stdin?: string | Uint8Array;
  readonly env?: Readonly<Record<string, string>>;
  readonly streamed?: boolean;
  readonly keepStrayBytes?: boolean;
}

/** Runs a system tool in the C locale, so that its output can be parsed. */
export function tryTool(
  runner: CommandRunner,
  argv: readonly string[],
  options: ToolOptions = {},
): Promise<CommandResult> {
  return runner.run({ ...options, argv, env: { ...options.env, LC_ALL: "C" } });
}

/** Gives the tool's standard output, or throws its complaint. */
export async function runTool(
  runner: CommandRunner,
  argv: readonly string[],
  options?: ToolOptions,
): Promise<string> {
  const result = await tryTool(runner, argv, options);
  if (result.retcode !== 0) throw toolFailure(argv[0] ?? "", result);
  return result.stdout;
}

export function toolFailure(tool: string, { retcode, stdout, stderr }: CommandResult): ExecutionError {
  return new ExecutionError(stderr.trim() || stdout.trim() || `${tool} ended with exit code ${retcode}.`);
}

/** The lines of a tool's output, without the empty ones. */
export function outputLines(output: string): string[] {
  return output.split("\n").filter((line) => line.trim() !== "");
}
