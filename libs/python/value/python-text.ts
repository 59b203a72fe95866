import { floatText, isFloat, isNumeric, toNumber, type Value } from "./model.ts";

/** Python's `str`. */
export function pythonStr(value: Value): string {
  return typeof value === "string" ? value : pythonRepr(value);
}

/** Python's `repr`. */
export function pythonRepr(value: Value): string {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "string") return quote(value, UNPRINTABLE_IN_TEXT);
  if (isNumeric(value)) return isFloat(value) ? floatText(toNumber(value)) : String(value);
  if (value instanceof Uint8Array) {
    return `b${quote(Buffer.from(value).toString("latin1"), UNPRINTABLE_IN_BYTES)}`;
  }
  if (Array.isArray(value)) return `[${value.map(pythonRepr).join(", ")}]`;
  return `{${Array.from(value, ([key, item]) => `${pythonRepr(key)}: ${pythonRepr(item)}`).join(", ")}}`;
}

/** What Python's `ascii` makes of a `repr`. */
export function escapeNonAscii(text: string): string {
  return text.replace(/\P{ASCII}/gu, (character) => hexEscape(character.codePointAt(0) ?? 0));
}

const NEEDS_NO_ESCAPE = /^[ !#-&(-[\]-~]*$/;
const UNPRINTABLE_IN_TEXT = /[\\'"]|(?! )[\p{C}\p{Z}]/gu;
const UNPRINTABLE_IN_BYTES = /[\\'"]|[^ -~]/g;
const SHORT_ESCAPES: Record<string, string> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function quote(text: string, unprintable: RegExp): string {
  if (NEEDS_NO_ESCAPE.test(text)) return `'${text}'`;
  const mark = text.includes("'") && !text.includes('"') ? '"' : "'";
  const body = text.replace(unprintable, (character) => {
    if (character === "'" || character === '"') return character === mark ? `\\${mark}` : character;
    return SHORT_ESCAPES[character] ?? hexEscape(character.codePointAt(0) ?? 0);
  });
  return mark + body + mark;
}

function hexEscape(code: number): string {
  const [letter, width] = code < 0x100 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
  return `\\${letter}${code.toString(16).padStart(width, "0")}`;
}
