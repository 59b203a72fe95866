import parseWords from "yargs-parser";
import { VERSION } from "../libs/protocol/version.ts";

/** Every command's one argument parser: yargs's. The rest of yargs is loaded only to lay out help. */

export interface OptionSpec {
  /** `strings` may be given several times. */
  readonly type: "flag" | "string" | "strings" | "number";
  readonly describe: string;
  readonly alias?: readonly string[];
  readonly choices?: readonly string[];
  /** The heading that help lists it under. */
  readonly group?: string;
}

export interface CommandLine<Options extends Record<string, OptionSpec> = Record<string, OptionSpec>> {
  readonly name: string;
  /** What follows the command's name in the usage line, and any text after it. */
  readonly usage: string;
  readonly options: Options;
  readonly examples?: readonly (readonly [command: string, purpose: string])[];
}

type ValueOf<Spec extends OptionSpec> = {
  flag: boolean;
  number: number | undefined;
  strings: string[];
  string: (Spec extends { choices: readonly (infer Choice)[] } ? Choice : string) | undefined;
}[Spec["type"]];

export type OptionValues<Options extends Record<string, OptionSpec>> = {
  readonly [Name in keyof Options]: ValueOf<Options[Name]>;
};

export class UsageError extends Error {
  override name = "UsageError";
}

/** The command has done all that was asked, such as printing its help. */
export class EarlyExit extends Error {
  override name = "EarlyExit";
}

const BUILT_IN = {
  help: { type: "flag", alias: ["h"], describe: "Show this help" },
  version: { type: "flag", describe: "Show the version" },
} as const;

export async function parseCommandLine<Options extends Record<string, OptionSpec>>(
  command: CommandLine<Options>,
  argv: readonly string[],
): Promise<{ options: OptionValues<Options>; words: string[] }> {
  const specs: [string, OptionSpec][] = Object.entries({ ...command.options, ...BUILT_IN });
  const named = (flags: boolean): string[] =>
    specs.filter(([, spec]) => (spec.type === "flag") === flags).map(([name]) => name);
  const { argv: parsed, error } = parseWords.detailed([...argv], {
    alias: Object.fromEntries(specs.map(([name, spec]) => [name, [...(spec.alias ?? [])]])),
    boolean: named(true),
    string: named(false),
    // A flag takes no value, so that a word such as `true` after it stays an argument.
    narg: Object.fromEntries(specs.map(([name, spec]) => [name, spec.type === "flag" ? 0 : 1])),
    configuration: {
      "boolean-negation": false,
      "camel-case-expansion": false,
      "dot-notation": false,
      "parse-numbers": false,
      "parse-positional-numbers": false,
      "strip-aliased": true,
    },
  });
  const hint = `See ${command.name} --help.`;
  const unknown = Object.keys(parsed).find((key) => key !== "_" && !specs.some(([name]) => name === key));
  if (unknown !== undefined)
    throw new UsageError(`No such option: ${unknown.length > 1 ? "--" : "-"}${unknown}. ${hint}`);
  if (error) throw new UsageError(`${error.message}. ${hint}`);
  if (parsed.help || parsed.version) {
    process.stdout.write(`${parsed.help ? await helpText(command) : `${command.name} ${VERSION}`}\n`);
    throw new EarlyExit();
  }
  const options = Object.fromEntries(specs.map(([name, spec]) => [name, convert(name, spec, parsed[name])]));
  return { options: options as OptionValues<Options>, words: parsed._.map(String) };
}

function convert(name: string, spec: OptionSpec, given: unknown): unknown {
  if (spec.type === "flag") return given !== undefined;
  const values = given === undefined ? [] : [given].flat().map(String);
  const refused = values.find((value) => spec.choices && !spec.choices.includes(value));
  if (refused !== undefined)
    throw new UsageError(`--${name} takes one of ${spec.choices?.join(", ")}, not "${refused}".`);
  if (spec.type === "strings") return values;
  const last = values.at(-1);
  if (spec.type === "string" || last === undefined) return last;
  if (!/^-?\d+(\.\d+)?$/.test(last)) throw new UsageError(`--${name} takes a number, not "${last}".`);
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
