import {
  floatText,
  isFloat,
  isNumeric,
  type Numeric,
  pythonStr,
  toNumber,
  typeName,
  type Value,
} from "../python/index.ts";
import { looksNumeric, resolvePlain } from "./scalars.ts";

const UNPRINTABLE = /[^\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd]/;
const NOT_ASCII = /[^\n -~]/;
const ESCAPED = /["\\]|[^ -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd]/gu;
const ESCAPED_FOR_ASCII = /["\\]|[^ -~]/gu;
const SPACE_AT_BREAK = / \n|\n /;
const NEVER_PLAIN = /^(?:[ #,[\]{}&*!|>'"%@`]|---|\.\.\.|[-?](?: |$))|\n| $|:(?: |$)| #/;
const NOT_PLAIN_IN_FLOW = /[,?[\]{}:]/;
/** Brine reads these as text, but other YAML readers don't. */
const SPECIAL_ELSEWHERE =
  /^(?:<<|=|\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?(?:[Tt]| +)\d\d?:\d\d:\d\d(?:\.\d*)?(?: *(?:Z|[-+]\d\d?(?::\d\d)?))?)$/;

const SHORT_ESCAPES = new Map(
  Array.from('\0\x07\b\t\n\v\f\r\x1b"\\\x85\xa0\u2028\u2029', (character, at) => [
    character,
    `\\${'0abtnvfre"\\N_LP'[at]}`,
  ]),
);

type TextStyle = "plain" | "single" | "double";

/** The lightest quoting under which the text reads back as itself. */
export function textStyle(text: string, inFlow: boolean, allowUnicode: boolean): TextStyle {
  if ((allowUnicode ? UNPRINTABLE : NOT_ASCII).test(text) || SPACE_AT_BREAK.test(text)) return "double";
  if (NEVER_PLAIN.test(text) || (inFlow && NOT_PLAIN_IN_FLOW.test(text))) return "single";
  return resolvePlain(text) !== text || looksNumeric(text) || SPECIAL_ELSEWHERE.test(text)
    ? "single"
    : "plain";
}

/** The inside of a double-quoted scalar. */
export function escapeText(text: string, allowUnicode: boolean): string {
  return text.replace(allowUnicode ? ESCAPED : ESCAPED_FOR_ASCII, (character) => {
    const short = SHORT_ESCAPES.get(character);
    if (short) return short;
    const hex = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
    if (hex.length <= 2) return `\\x${hex.padStart(2, "0")}`;
    return hex.length <= 4 ? `\\u${hex.padStart(4, "0")}` : `\\U${hex.padStart(8, "0")}`;
  });
}

export function literalText(value: null | boolean | Numeric): string {
  if (!isNumeric(value) || !isFloat(value)) return String(value);
  // YAML 1.1 takes an exponent for a float only after a point.
  return floatText(toNumber(value))
    .replace(/inf|nan/, ".$&")
    .replace(/^(-?\d)e/, "$1.0e");
}

export function base64Lines(bytes: Uint8Array): string[] {
  return (
    Buffer.from(bytes)
      .toString("base64")
      .match(/.{1,76}/g) ?? []
  );
}

/** Salt's `yaml_dquote` filter. */
export function yamlDquote(value: Value): string {
  return `"${escapeText(pythonStr(value), false)}"`;
}

/** Salt's `yaml_squote` filter. Text that single quotes can't hold gets double ones. */
export function yamlSquote(value: Value): string {
  const text = pythonStr(value);
  if (/(?!\n)[\p{Cc}\p{Cs}\u2028\u2029]| \n|\n |\n(?:---|\.\.\.)\s/u.test(text)) return yamlDquote(text);
  return `'${text.replaceAll("'", "''").replace(/\n+/g, "\n$&")}'`;
}

/** Salt's `yaml_encode` filter: one scalar on one line. */
export function yamlEncode(value: Value): string {
  if (typeof value === "string") return yamlDquote(value);
  if (value instanceof Uint8Array) return `!!binary "${base64Lines(value).join("")}"`;
  if (Array.isArray(value) || value instanceof Map) {
    throw new TypeError(`yaml_encode takes a scalar, not a ${typeName(value)}; use the yaml or json filter.`);
  }
  return literalText(value);
}
