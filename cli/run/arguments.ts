import { type Arguments, parseArguments } from "../../libs/arguments/index.ts";
import { isDict, type Value } from "../../libs/python/index.ts";
import type { Runner } from "../../libs/runners/index.ts";

/** YAML would turn the minion `007` into 7, and `no` into False. */
const NAMES = new Set(["jid", "minion", "tgt", "key", "fun", "tagmatch", "search_target", "target", "match"]);

/** Types the words as `brine` does, but leaves names as they were typed. */
export function runnerArguments(
  runner: Runner,
  words: readonly string[],
  noParse: readonly string[],
): Arguments {
  const { args, kwargs } = parseArguments(words, { noParse });
  const isMistyped = (name: Value | undefined, value: Value): boolean =>
    typeof name === "string" &&
    NAMES.has(name) &&
    value !== null &&
    typeof value !== "string" &&
    !Array.isArray(value) &&
    !(name === "match" && isDict(value));
  const positional = words.filter((word) => parseArguments([word]).args.length > 0);
  const names = Object.keys(runner.params);
  const verbatim = parseArguments(words, { noParse: [...NAMES] }).kwargs;
  return {
    args: args.map((value, at) => (isMistyped(names[at], value) ? (positional[at] ?? value) : value)),
    kwargs: new Map(
      Array.from(kwargs, ([name, value]) => [
        name,
        isMistyped(name, value) ? (verbatim.get(name) ?? value) : value,
      ]),
    ),
  };
}
