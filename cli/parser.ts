import { VERSION } from "../libs/protocol/version.ts";
import type { CommandLine, OptionSpec } from "./command-line.ts";
import { EarlyExit, UsageError } from "./errors.ts";
import { spellOut } from "./spelling.ts";

export { EarlyExit, UsageError };

/** Every command's one argument parser. yargs is loaded only to lay out help. */

type ValueOf<Spec extends OptionSpec> = {
  flag: boolean;
  number: number | undefined;
  strings: string[];
  string: (Spec extends { choices: readonly (infer Choice)[] } ? Choice : string) | undefined;
}[Spec["type"]];

export type OptionValues<Options extends Record<string, OptionSpec>> = {
  readonly [Name in keyof Options]: ValueOf<Options[Name]>;
};

const BUILT_IN = {
  help: { type: "flag", alias: ["h"], describe: "Show this help" },
  version: { type: "flag", describe: "Show the version" },
} as const;

export async function parseCommandLine<Options extends Record<string, OptionSpec>>(
  command: CommandLine<Options>,
  argv: readonly string[],
): Promise<{ options: OptionValues<Options>; words: string[] }> {
  const whole = { ...command, options: { ...command.options, ...BUILT_IN } };
  if (argv[0] === "--complete") {
    await (await import("./shell/complete.ts")).printCandidates(whole, argv.slice(1));
    throw new EarlyExit();
  }
  const specs: [string, OptionSpec][] = Object.entries(whole.options);
  const { given, words, awaitsValue } = spellOut(whole, argv);
  if (awaitsValue) throw new UsageError(`--${awaitsValue} needs a value. See ${command.name} --help.`);
  const valuesOf = (option: string): string[] =>
    given.flatMap(([name, value = ""]) => (name === option ? [value] : []));
  const wantsHelp = valuesOf("help").length > 0;
  if (wantsHelp || valuesOf("version").length > 0) {
    // The reader may be `head`, and gone.
    process.stdout
      .on("error", () => undefined)
      .write(`${wantsHelp ? await helpText(command) : `${command.name} ${VERSION}`}\n`);
    throw new EarlyExit();
  }
  const options = Object.fromEntries(
    specs.map(([name, spec]) => [name, convert(name, spec, valuesOf(name))]),
  );
  return { options: options as OptionValues<Options>, words };
}

function convert(name: string, spec: OptionSpec, values: string[]): unknown {
  if (spec.type === "flag") return values.length > 0;
  const refused = values.find((value) => spec.choices && !spec.choices.includes(value));
  if (refused !== undefined)
    throw new UsageError(`--${name} takes one of ${spec.choices?.join(", ")}, not "${refused}".`);
  if (spec.type === "strings") return values;
  const last = values.at(-1);
  if (spec.type === "string" || last === undefined) return last;
  if (!/^[-+]?(\d+\.?\d*|\.\d+)$/.test(last))
    throw new UsageError(`--${name} takes a number, not "${last}".`);
  return Number(last);
}

export async function helpText({ name, usage, options, examples = [] }: CommandLine): Promise<string> {
  const { default: yargs } = await import("yargs");
  const help = yargs([]).scriptName(name).usage(`Usage: ${name} ${usage}`).help(false).version(false);
  for (const [option, spec] of Object.entries<OptionSpec>({ ...options, ...BUILT_IN })) {
    const type = spec.type === "flag" ? undefined : spec.type === "number" ? "number" : "string";
    help.option(option, { ...spec, type });
  }
  for (const [line, purpose] of examples) help.epilogue(`# ${purpose}\n${line}\n`);
  return (await help.wrap(Math.min(process.stdout.columns || 100, 120)).getHelp()).trimEnd();
}
