import { type Arguments, type ParseOptions, parseArguments } from "./parse-arguments.ts";

export interface FunctionCall extends Arguments {
  fun: string;
}

export class CompoundCommandError extends Error {
  override name = "CompoundCommandError";
}

/**
 * Pairs each of the comma-separated functions with its arguments:
 * `splitCompound("test.ping,test.echo", [",", "hi"])` calls `test.ping` with none and `test.echo` with `hi`.
 * A single function takes all the words, separators included.
 */
export function splitCompound(
  funs: string,
  words: readonly string[],
  separator = ",",
  options: ParseOptions = {},
): FunctionCall[] {
  const names = funs.split(",");
  if (names.length === 1) return [{ fun: funs, ...parseArguments(words, options) }];
  if (names.includes("")) {
    throw new CompoundCommandError(`"${funs}" has an empty function name. Remove the stray comma.`);
  }
  if (separator === "") throw new CompoundCommandError("The argument separator can't be empty.");
  const standsAlone = words.filter((word) => word === separator).length === names.length - 1;
  const groups = group(standsAlone ? words : words.flatMap((word) => detach(word, separator)), separator);
  if (groups.length !== names.length) throw countError(names.length, groups.length, separator);
  return names.map((fun, at) => ({ fun, ...parseArguments(groups[at] ?? [], options) }));
}

/** Salt's older form, in which a separator may touch its neighbours: `a,b` becomes `a`, `,` and `b`. */
function detach(word: string, separator: string): string[] {
  if (!word.includes(separator)) return [word];
  const parts = word.split(separator).flatMap((part) => [separator, part]);
  return parts.slice(1).filter((part) => part !== "");
}

function group(words: readonly string[], separator: string): string[][] {
  const groups: string[][] = [[]];
  for (const word of words) {
    if (word === separator) groups.push([]);
    else groups.at(-1)?.push(word);
  }
  return groups;
}

function countError(functions: number, groups: number, separator: string): CompoundCommandError {
  const problem = groups < functions ? "without defining all arguments" : "with more arguments than commands";
  return new CompoundCommandError(
    `Cannot execute compound command ${problem}. ${functions} functions need ${functions} groups of ` +
      `arguments, not ${groups}: put a lone "${separator}" between groups, even empty ones, ` +
      "or choose another separator with --args-separator.",
  );
}
