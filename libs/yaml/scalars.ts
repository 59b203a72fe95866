import { float, int, type Value } from "../python/index.ts";

/** Converting digits takes quadratic time; Python has the same limit. */
const MAX_INTEGER_LENGTH = 4300;

const WORDS = new Map<string, boolean | null>([
  ...["yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"].map((word) => [word, true] as const),
  ...["no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"].map((word) => [word, false] as const),
  ...["", "~", "null", "Null", "NULL"].map((word) => [word, null] as const),
]);

const SMALL_DECIMAL = /^[1-9]\d{0,14}$/;
const INTEGER = /^[-+]?(?:0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(?::[0-5]?\d)*)$/;
const FRACTION = /^(?:[-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)(?:[eE][-+]\d+)?$/;
const BASE_60_FRACTION = /^[-+]?\d[\d_]*(?::[0-5]?\d)+\.[\d_]*$/;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;

/** The value of an unquoted scalar, by YAML 1.1's rules as Salt bends them. */
export function resolvePlain(text: string): Value {
  const first = text.charCodeAt(0);
  // From "+" to "9": the signs, the point and the digits.
  if (first >= 0x2b && first <= 0x39) {
    if (SMALL_DECIMAL.test(text)) return Number(text);
    if (!looksNumeric(text)) return text;
    return (text.includes(".") ? readFloat(text) : readInteger(text)) ?? text;
  }
  const word = text.length <= 5 ? WORDS.get(text) : undefined;
  return word === undefined ? text : word;
}

export function looksNumeric(text: string): boolean {
  if (text.length > MAX_INTEGER_LENGTH) return false;
  return INTEGER.test(text) || FRACTION.test(text) || BASE_60_FRACTION.test(text) || NOT_FINITE.test(text);
}

function splitSign(text: string): [negative: boolean, digits: string] {
  return [text.startsWith("-"), text.replace(/^[-+]|_/g, "")];
}

function readInteger(text: string): Value | undefined {
  const [negative, digits] = splitSign(text);
  if (digits.length > MAX_INTEGER_LENGTH) return undefined;
  let size: bigint;
  // Salt reads 0644 as decimal, so that file modes survive; with a sign it is still octal.
  if (/^[-+]0[0-7_]+$/.test(text)) size = BigInt(`0o${digits}`);
  else if (/^(?:0b[01]+|0x[\da-fA-F]+)$/.test(digits)) size = BigInt(digits);
  else if (/^\d+(?::\d+)*$/.test(digits)) {
    size = digits.split(":").reduce((sum, part) => sum * 60n + BigInt(part), 0n);
  } else return undefined;
  return int(negative ? -size : size);
}

function readFloat(text: string): Value | undefined {
  const [negative, digits] = splitSign(text.toLowerCase());
  if (/^\.?nan$/.test(digits)) return Number.NaN;
  let size = Number.POSITIVE_INFINITY;
  if (!/^\.?inf$/.test(digits)) {
    if (!/^(?:\d+:)*(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/.test(digits)) return undefined;
    const parts = digits.split(":").reverse();
    size = parts.reduce((sum, part, place) => sum + Number(part) * 60 ** place, 0);
  }
  return float(negative ? -size : size);
}

function readBinary(text: string): Value | undefined {
  const encoded = text.replace(/\s/g, "");
  if (encoded.length % 4 !== 0 || /[^A-Za-z\d+/=]/.test(encoded)) return undefined;
  return new Uint8Array(Buffer.from(encoded, "base64"));
}

/** Readers for explicit tags such as `!!int`; each gives `undefined` for text that doesn't fit. */
export const SCALAR_TAGS = new Map<string, (text: string) => Value | undefined>([
  ["str", (text) => text],
  ["python/unicode", (text) => text],
  ["timestamp", (text) => text],
  ["null", () => null],
  ["bool", (text) => WORDS.get(text.toLowerCase()) ?? undefined],
  ["int", (text) => readInteger(text.trim())],
  ["float", (text) => readFloat(text.trim())],
  ["binary", readBinary],
]);
