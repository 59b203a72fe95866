import { float, int, type Value } from "../../python/index.ts";
import { SyntaxFault, type Token } from "./lexer.ts";

export const NAMED_CONSTANTS = new Map<string, Value>([
  ["true", true],
  ["True", true],
  ["false", false],
  ["False", false],
  ["none", null],
  ["None", null],
]);

const ESCAPE = /\\(?:([0-7]{1,3})|(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8})|(.))/gs;
const SHORT_ESCAPES: Record<string, string> = {
  "\n": "",
  "\\": "\\",
  "'": "'",
  '"': '"',
  a: "\x07",
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
};

export function stringValue({ text, line }: Token): string {
  return text.slice(1, -1).replace(ESCAPE, (whole, octal?: string, hex?: string, letter = "") => {
    if (letter && !"xuUN".includes(letter)) return SHORT_ESCAPES[letter] ?? whole;
    const code = octal ? Number.parseInt(octal, 8) : Number.parseInt(hex?.slice(1) ?? "", 16);
    if (code <= 0x10ffff) return String.fromCodePoint(code);
    throw new SyntaxFault(line, `a string has a bad or unsupported '${whole.slice(0, 2)}' escape`);
  });
}

export function numberValue({ type, text }: Token): Value {
  const digits = text.replaceAll("_", "");
  return type === "float" ? float(Number(digits)) : int(BigInt(digits));
}
