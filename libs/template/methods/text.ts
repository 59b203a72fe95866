import { refuse } from "../errors.ts";
import { joinText } from "../limits.ts";
import { type Builtin, type Builtins, plain, takes } from "../values/builtin.ts";
import { asInteger, asMapping, asText, characters, iterate } from "../values/coerce.ts";
import { pad } from "../values/format-spec.ts";
import { type Item, type Mapping, Tuple, truth } from "../values/item.ts";
import { slice } from "../values/subscript.ts";
import { encode } from "./encodings.ts";
import { formatFields } from "./format.ts";
import {
  capitalize,
  center,
  expandTabs,
  isLower,
  isSpace,
  isUpper,
  replace,
  reverseText,
  split,
  splitLines,
  strip,
  titleCase,
} from "./text-tools.ts";

type Method = Builtin<string>;

function matches(pattern: RegExp): Method {
  return plain((text) => pattern.test(text));
}

/** A method that looks at `text[start:end]`. */
function within(look: (part: string, sought: Item, offset: number) => Item): Method {
  return takes("sub start? end?", (text, sought, start = null, end = null) => {
    if (start === null && end === null) return look(text, sought, 0);
    const offset = characters(asText(slice(text, [0, start ?? 0]))).length;
    return look(asText(slice(text, [start, end])), sought, offset);
  });
}

function finder(search: "indexOf" | "lastIndexOf", whenAbsent: () => Item): Method {
  return within((part, sought, offset) => {
    const at = part[search](asText(sought));
    return at < 0 ? whenAbsent() : offset + characters(part.slice(0, at)).length;
  });
}

function affixTest(test: "startsWith" | "endsWith"): Method {
  return within((part, sought) =>
    (sought instanceof Tuple ? sought.items : [sought]).some((affix) => part[test](asText(affix))),
  );
}

function padder(place: (text: string, width: number, fill: string) => string): Method {
  return takes("width fillchar?", (text, width, fill = " ") => {
    if (characters(asText(fill)).length !== 1) refuse("needs a fill of exactly one character");
    return place(text, asInteger(width), asText(fill));
  });
}

function partitioner(search: "indexOf" | "lastIndexOf"): Method {
  return takes("sep", (text, separator) => {
    const mark = asText(separator) || refuse("needs a separator that is not empty");
    const at = text[search](mark);
    if (at < 0) return new Tuple(search === "indexOf" ? [text, "", ""] : ["", "", text]);
    return new Tuple([text.slice(0, at), mark, text.slice(at + mark.length)]);
  });
}

function codePoint(character: Item): Item {
  return typeof character === "string" ? (character.codePointAt(0) ?? 0) : character;
}

function translationTable(from: Item, to: Item | undefined, deleted: Item = ""): Mapping {
  if (to === undefined) return new Map([...asMapping(from)].map(([key, item]) => [codePoint(key), item]));
  const [sources, targets] = [iterate(asText(from)), iterate(asText(to))];
  if (sources.length !== targets.length) refuse("needs two strings of the same length");
  const table: Mapping = new Map(
    sources.map((source, at) => [codePoint(source), codePoint(targets[at] ?? "")]),
  );
  for (const character of asText(deleted)) table.set(codePoint(character), null);
  return table;
}

function translate(text: string, table: Item): string {
  const parts = iterate(text).map((character) => {
    const target = asMapping(table).get(codePoint(character));
    if (typeof target === "number") return String.fromCodePoint(target);
    return asText(target === undefined ? character : (target ?? ""));
  });
  return joinText(parts, "");
}

const notFound = () => refuse("did not find the substring");

export const TEXT_METHODS: Builtins<string> = {
  capitalize: plain(capitalize),
  casefold: plain((text) => text.toUpperCase().toLowerCase().replaceAll("ς", "σ")),
  center: padder(center),
  count: within((part, sought) =>
    sought === "" ? characters(part).length + 1 : split(part, asText(sought), -1).length - 1,
  ),
  encode: takes("encoding? errors?", encode),
  endswith: affixTest("endsWith"),
  expandtabs: takes("tabsize?", (text, size = 8) => expandTabs(text, asInteger(size))),
  find: finder("indexOf", () => -1),
  format: formatFields,
  format_map: takes("mapping", (text, mapping) => formatFields(text, [], asMapping(mapping))),
  index: finder("indexOf", notFound),
  isalnum: matches(/^[\p{L}\p{N}]+$/u),
  isalpha: matches(/^\p{L}+$/u),
  isascii: matches(/^\p{ASCII}*$/u),
  isdecimal: matches(/^\p{Nd}+$/u),
  isdigit: matches(/^[\p{Nd}²³¹⁰⁴-⁹₀-₉①-⑨]+$/u),
  isidentifier: matches(/^[\p{XID_Start}_]\p{XID_Continue}*$/u),
  islower: plain(isLower),
  isnumeric: matches(/^\p{N}+$/u),
  isprintable: matches(/^(?: |[^\p{C}\p{Z}])*$/u),
  isspace: plain((text) => text !== "" && [...text].every(isSpace)),
  istitle: plain((text) => /\p{Cased}/u.test(text) && titleCase(text) === text),
  isupper: plain(isUpper),
  join: takes("iterable", (text, items) => joinText(iterate(items).map(asText), text)),
  ljust: padder((text, width, fill) => pad(text, width, fill, "<")),
  lower: plain((text) => text.toLowerCase()),
  lstrip: takes("chars?", (text, unwanted = null) => strip(text, unwanted, "left")),
  maketrans: takes("x y? z?", (_, from, to, deleted) => translationTable(from, to, deleted)),
  partition: partitioner("indexOf"),
  removeprefix: takes("prefix", (text, affix) =>
    text.startsWith(asText(affix)) ? text.slice(asText(affix).length) : text,
  ),
  removesuffix: takes("suffix", (text, affix) =>
    text.endsWith(asText(affix)) ? text.slice(0, text.length - asText(affix).length) : text,
  ),
  replace: takes("old new count?", (text, old, replacement, count = -1) =>
    replace(text, asText(old), asText(replacement), asInteger(count)),
  ),
  rfind: finder("lastIndexOf", () => -1),
  rindex: finder("lastIndexOf", notFound),
  rjust: padder((text, width, fill) => pad(text, width, fill, ">")),
  rpartition: partitioner("lastIndexOf"),
  rsplit: takes("sep? maxsplit?", (text, separator = null, limit = -1) =>
    split(reverseText(text), separator === null ? null : reverseText(asText(separator)), asInteger(limit))
      .map(reverseText)
      .reverse(),
  ),
  rstrip: takes("chars?", (text, unwanted = null) => strip(text, unwanted, "right")),
  split: takes("sep? maxsplit?", (text, separator = null, limit = -1) =>
    split(text, separator, asInteger(limit)),
  ),
  splitlines: takes("keepends?", (text, keepEnds = false) => splitLines(text, truth(keepEnds))),
  startswith: affixTest("startsWith"),
  strip: takes("chars?", (text, unwanted = null) => strip(text, unwanted, "both")),
  swapcase: plain((text) =>
    text.replace(/\p{Cased}/gu, (letter) => (isUpper(letter) ? letter.toLowerCase() : letter.toUpperCase())),
  ),
  title: plain(titleCase),
  translate: takes("table", translate),
  upper: plain((text) => text.toUpperCase()),
  zfill: takes("width", (text, width) => {
    const sign = /^[-+]?/.exec(text)?.[0] ?? "";
    return sign + pad(text.slice(sign.length), asInteger(width) - sign.length, "0", ">");
  }),
};
