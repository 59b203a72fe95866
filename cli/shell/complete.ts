import type { CommandLine } from "../command-line.ts";
import { dashed, spellOut } from "../spelling.ts";

/** Tells the shell's function to offer file names. */
const FILES = ":files";

/** Answers `COMMAND --complete WORD...`, whose last word is the one under the cursor, with a candidate a line. */
export async function printCandidates(command: CommandLine, typed: readonly string[]): Promise<void> {
  const found = await candidates(command, typed.slice(0, -1), typed.at(-1) ?? "").catch(() => []);
  process.stdout.write(found.map((word) => `${word}\n`).join(""));
}

async function candidates(
  command: CommandLine,
  before: readonly string[],
  partial: string,
): Promise<string[]> {
  const [, attachedTo, value] = /^(--[^=]+)=(.*)$/s.exec(partial) ?? [];
  if (attachedTo !== undefined) {
    const values = await candidates(command, [...before, attachedTo], value ?? "");
    return values.map((each) => (each === FILES ? each : `${attachedTo}=${each}`));
  }
  const { given, words, awaitsValue: option } = spellOut(command, before);
  const fitting = (offers: readonly string[]): string[] =>
    offers.filter((offer) => offer.startsWith(partial));
  if (option === undefined && partial.startsWith("-"))
    return fitting(Object.keys(command.options).map(dashed));
  const choices = option === undefined ? undefined : command.options[option]?.choices;
  if (choices) return fitting(choices);
  if (option !== undefined && /(dirs?|file|root|credential|names)$/.test(option)) return [FILES];
  if (command.suggest) {
    const options = new Map(given.map(([name, text]) => [name, text ?? ""]));
    return fitting(await command.suggest({ words, options, option, partial }));
  }
  if (option !== undefined) return [];
  return words.length === 0 ? fitting(subcommandsOf(command)) : [FILES];
}

/** The lower-case words that follow the command's name in its usage and examples. */
function subcommandsOf({ name, usage, examples = [] }: CommandLine): string[] {
  const lines = [`${name} ${usage}`, ...examples.map(([line]) => line)].join("\n");
  const mentions = lines.matchAll(new RegExp(`(?:${name} |^ {2})\\[?([a-z][a-z|-]*)\\b`, "gm"));
  const words = Array.from(mentions, ([, word = ""]) => word.split("|")).flat();
  return Array.from(new Set(words)).filter((word) => word !== "options");
}
