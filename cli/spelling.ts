import type { CommandLine } from "./command-line.ts";
import { UsageError } from "./errors.ts";

interface SpelledOut {
  /** Each option under its full name, in order; a flag has no value. */
  readonly given: [name: string, value?: string][];
  readonly words: string[];
  /** The last option, when the line ends before its value. */
  readonly awaitsValue?: string;
}

/** `-5`, `- item` and `--- text` can't be options, so they are arguments. */
const OPTION_LIKE = /^--?[A-Za-z]/;

/**
 * Salt's users write options as Python's optparse reads them, in forms that Node's parsers read otherwise:
 * `-t5`, `-vb10%`, `--out-indent -1`, `--stat` for `--static`. This settles what each word is.
 */
export function spellOut(command: CommandLine, argv: readonly string[]): SpelledOut {
  const given: SpelledOut["given"] = [];
  const words: string[] = [];
  const rest = argv[Symbol.iterator]();
  for (const word of rest) {
    if (word === "--") return { given, words: [...words, ...rest] };
    if (!OPTION_LIKE.test(word)) {
      words.push(word);
      continue;
    }
    for (const [name, attached] of word.startsWith("--")
      ? [longOption(command, word)]
      : cluster(command, word)) {
      const value = isFlag(command, name) ? undefined : (attached ?? rest.next().value);
      if (value === undefined && !isFlag(command, name)) return { given, words, awaitsValue: name };
      given.push([name, value]);
    }
  }
  return { given, words };
}

function isFlag(command: CommandLine, name: string): boolean {
  return command.options[name]?.type === "flag";
}

function longOption(command: CommandLine, word: string): SpelledOut["given"][number] {
  const [, spelling = "", value] = /^(--[^=]*)(?:=(.*))?$/s.exec(word) ?? [];
  const name = resolve(command, spelling);
  if (value !== undefined && isFlag(command, name)) throw new UsageError(`${spelling} takes no value.`);
  return [name, value];
}

/** Flags may share a dash; the first option that takes a value takes the rest of the word. */
function cluster(command: CommandLine, word: string): SpelledOut["given"] {
  const options: SpelledOut["given"] = [];
  for (let at = 1; at < word.length; at++) {
    const name = resolve(command, `-${word[at]}`);
    if (!isFlag(command, name))
      return [...options, [name, word.slice(at + 1).replace(/^=(?=.)/s, "") || undefined]];
    options.push([name]);
  }
  return options;
}

export function dashed(name: string): string {
  return name.length > 1 ? `--${name}` : `-${name}`;
}

function resolve({ name: command, options, unsupported = {} }: CommandLine, spelling: string): string {
  const spellings = Object.entries(options).flatMap(([name, { alias = [] }]) =>
    [name, ...alias].map((each) => ({ name, text: dashed(each) })),
  );
  const exact = spellings.find(({ text }) => text === spelling);
  if (exact) return exact.name;
  const lacking = Object.entries(unsupported).find(([names]) => names.split(" ").includes(spelling));
  if (lacking) throw new UsageError(`Brine doesn't support Salt's option ${spelling}. ${lacking[1]}`);
  const longer = spellings.filter(({ text }) => spelling.startsWith("--") && text.startsWith(spelling));
  const [only, ...others] = new Set(longer.map(({ name }) => name));
  if (only === undefined) {
    throw new UsageError(
      `No such option: ${spelling}. See ${command} --help; put -- before an argument that starts with a dash.`,
    );
  }
  if (others.length === 0) return only;
  throw new UsageError(`${spelling} could mean ${[only, ...others].map(dashed).join(" or ")}. Spell it out.`);
}
