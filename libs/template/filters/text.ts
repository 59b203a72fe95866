import { posix } from "node:path";
import { shellQuote, wrapLine } from "../../python/index.ts";
import { refuse } from "../errors.ts";
import { joinText, repeatText } from "../limits.ts";
import { encode } from "../methods/encodings.ts";
import { capitalize, center, isSpace, replace, splitLines, strip } from "../methods/text-tools.ts";
import { type Builtin, type Builtins, plain, takes } from "../values/builtin.ts";
import { asInteger, asText, characters, iterate } from "../values/coerce.ts";
import { percentFormat } from "../values/format-percent.ts";
import { type Item, Tuple, truth } from "../values/item.ts";
import { str } from "../values/print.ts";
import { slice } from "../values/subscript.ts";
import { guarded } from "./regex.ts";

function indent(text: Item, width: Item = 4, first: Item = false, blank: Item = false): string {
  const margin = typeof width === "string" ? width : repeatText(" ", asInteger(width));
  const lines = splitLines(`${asText(text)}\n`);
  const isIndented = (line: string, at: number) => (at === 0 ? truth(first) : line !== "" || truth(blank));
  return joinText(
    lines.map((line, at) => (isIndented(line, at) ? margin + line : line)),
    "\n",
  );
}

function truncate(
  item: Item,
  length: Item = 255,
  killWords: Item = false,
  end: Item = "...",
  leeway: Item = null,
): string {
  const text = asText(item);
  const room = asInteger(length) - characters(asText(end)).length;
  if (room < 0) refuse("needs a length of at least that of 'end'");
  if (characters(text).length <= asInteger(length) + asInteger(leeway ?? 5)) return text;
  const kept = asText(slice(text, [0, room]));
  return (
    (truth(killWords) || !kept.includes(" ") ? kept : kept.slice(0, kept.lastIndexOf(" "))) + asText(end)
  );
}

function wordWrap(
  text: Item,
  width: Item = 79,
  breakWords: Item = true,
  joint: Item = null,
  atHyphens: Item = true,
): string {
  if (asInteger(width) < 1) refuse("needs a width above zero");
  const wrap = (line: string) => wrapLine(line, asInteger(width), truth(breakWords), truth(atHyphens));
  return joinText(
    guarded(() => splitLines(asText(text)).flatMap(wrap)),
    asText(joint ?? "\n"),
  );
}

function normalizePath(path: string): string {
  return posix.normalize(path).replace(/(?<=.)\/$/, "");
}

const joinPath: Builtin = (first, others, kwargs) => {
  if ([...kwargs.keys()].some((name) => name !== "use_posixpath"))
    refuse("has only the keyword 'use_posixpath'");
  return normalizePath([first, ...others].map(asText).map(normalizePath).join("/"));
};

export const TEXT_FILTERS: Builtins = {
  capitalize: plain((item) => capitalize(str(item))),
  center: takes("width?", (item, width = 80) => center(str(item), asInteger(width), " ")),
  contains_whitespace: plain((text) => iterate(text).map(asText).some(isSpace)),
  format: (text, args, kwargs) => {
    if (args.length > 0 && kwargs.size > 0) refuse("takes positional or keyword arguments, not both");
    return percentFormat(str(text), kwargs.size > 0 ? new Map(kwargs) : new Tuple(args));
  },
  indent: takes("width? first? blank?", indent),
  lower: plain((item) => str(item).toLowerCase()),
  path_join: joinPath,
  quote: plain((item) => shellQuote(truth(item) ? asText(item) : "")),
  replace: takes("old new count?", (item, old, replacement, count = null) =>
    replace(str(item), str(old), str(replacement), asInteger(count ?? -1)),
  ),
  skip: plain(() => ""),
  string: plain(str),
  title: plain((item) =>
    str(item).replace(
      /([^-\s({[<])([^-\s({[<]*)/gu,
      (_, initial, rest) => initial.toUpperCase() + rest.toLowerCase(),
    ),
  ),
  to_bytes: takes("encoding? errors?", (item, encoding = null, errors = "strict") =>
    item instanceof Uint8Array ? item : encode(asText(item), encoding ?? "utf-8", errors),
  ),
  to_camelcase: takes("uppercamel?", (text, upper = false) =>
    asText(text)
      .split("_")
      .map((word, at) => (at > 0 || truth(upper) ? capitalize(word) : word))
      .join(""),
  ),
  to_snake_case: plain((text) =>
    asText(text)
      .replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=.)(?=\p{Lu}\p{Ll})/gsu, "_")
      .toLowerCase(),
  ),
  trim: takes("chars?", (item, unwanted = null) => strip(str(item), unwanted, "both")),
  truncate: takes("length? killwords? end? leeway?", truncate),
  upper: plain((item) => str(item).toUpperCase()),
  wordcount: plain((item) => str(item).match(/[\p{L}\p{N}_]+/gu)?.length ?? 0),
  wordwrap: takes("width? break_long_words? wrapstring? break_on_hyphens?", wordWrap),
};
