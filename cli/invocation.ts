import { readFileSync } from "node:fs";
import type { CommandLine, OptionSpec } from "./command-line.ts";
import { EarlyExit } from "./errors.ts";
import { parseCommandLine } from "./parser.ts";

/** Parses one of the commands that stand in for Salt's, and deals with `--args-stdin` and `--versions-report`. */
export async function readInvocation<Options extends Record<string, OptionSpec>>(
  command: CommandLine<Options>,
  argv: readonly string[],
): ReturnType<typeof parseCommandLine<Options>> {
  let parsed = await parseCommandLine(command, argv);
  if (parsed.options["args-stdin"]) {
    const lines = readFileSync(0, "utf8").split(/\r?\n/);
    parsed = await parseCommandLine(command, [
      ...argv,
      ...(lines.at(-1) === "" ? lines.slice(0, -1) : lines),
    ]);
  }
  if (!parsed.options["versions-report"]) return parsed;
  process.stdout.write((await import("./shell/versions.ts")).versionsReport());
  throw new EarlyExit();
}

/** The names given to `--no-parse`. */
export function unparsedNames(options: { readonly "no-parse": readonly string[] }): string[] {
  return options["no-parse"].flatMap((names) => names.split(",").map((name) => name.trim()));
}
