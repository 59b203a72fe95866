import { type Dict, isDict, type Value } from "../python/index.ts";
import { typeWord } from "./type-word.ts";

export interface Arguments {
  args: Value[];
  kwargs: Dict;
}

export interface ParseOptions {
  /** Keyword arguments whose values stay text, as with `--no-parse`. */
  noParse?: readonly string[] | undefined;
}

/** A value of several lines makes the word positional, so that a script may start with `NAME=value`. */
const KEYWORD = /^([\p{L}\p{Nl}\p{No}_][\p{L}\p{N}_.-]*)=(?!=)([^\n]*)\n?$/u;
const JID = /^\d{20}$/;

/** Arguments that are typed already: text such as `n=1` becomes a keyword, and all else stays as it is. */
export function takeKeywords(values: readonly Value[]): Arguments {
  const isKeyword = (value: Value): value is string => typeof value === "string" && KEYWORD.test(value);
  const { kwargs } = parseArguments(values.filter(isKeyword));
  return { args: values.filter((value) => !isKeyword(value)), kwargs };
}

/** Types the words after a function's name: `["a", "n=1"]` gives `args` `["a"]` and `kwargs` `{n: 1}`. */
export function parseArguments(words: readonly string[], { noParse = [] }: ParseOptions = {}): Arguments {
  const args: Value[] = [];
  const kwargs: Dict = new Map();
  const addKeyword = (word: string, target: Dict): boolean => {
    const [, name, text] = KEYWORD.exec(word) ?? [];
    if (name === undefined || text === undefined) return false;
    target.set(name, noParse.includes(name) ? text : typeWord(text));
    return true;
  };
  // Salt's minion looks for keywords again once quotes are gone; those yield to the unquoted ones.
  const quoted: Dict = new Map();
  for (const word of words) {
    if (addKeyword(word, kwargs)) continue;
    const value = typeWord(word);
    if (typeof value === "string" && addKeyword(value, quoted)) continue;
    if (isDict(value) && value.get("__kwarg__") === true) {
      for (const [name, item] of value) if (name !== "__kwarg__") quoted.set(name, item);
    } else args.push(typeof value === "bigint" && JID.test(String(value)) ? String(value) : value);
  }
  return { args, kwargs: new Map([...quoted, ...kwargs]) };
}
