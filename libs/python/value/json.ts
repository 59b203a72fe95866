import { compareKeys, sortedEntries } from "./key-order.ts";
import { type Dict, floatText, isFloat, isNumeric, toNumber, type Value } from "./model.ts";
import { jsonKey } from "./plain.ts";

interface JsonOptions {
  /** Spaces per level. With `null`, the default, everything is on one line. */
  indent?: number | null | undefined;
  /** Keys of mixed types, which Python refuses to sort, go by their text. */
  sortKeys?: boolean | undefined;
  /** On by default, as in Python. */
  ensureAscii?: boolean | undefined;
  /** What follows an item, and what follows a key. */
  separators?: readonly [string, string] | undefined;
  /** Writes `NaN` and the infinities as strings, since JSON has no such numbers. */
  strict?: boolean | undefined;
}

/** Python's `json.dumps`. Bytes are written as UTF-8 text, with U+FFFD for what isn't. */
export function dumpJson(value: Value, options: JsonOptions = {}): string {
  const { indent = null, sortKeys = false, ensureAscii = true, strict = false } = options;
  const [comma, colon] = options.separators ?? [indent === null ? ", " : ",", ": "];
  const step = " ".repeat(Math.max(indent ?? 0, 0));

  function write(item: Value, margin: string): string {
    if (typeof item === "string" || item instanceof Uint8Array) return quote(asText(item), ensureAscii);
    if (!Array.isArray(item) && !(item instanceof Map)) {
      const text = literal(item);
      return strict && typeof item === "number" && !Number.isFinite(item) ? `"${text}"` : text;
    }
    const inner = margin + step;
    const members = Array.isArray(item)
      ? item.map((member) => write(member, inner))
      : (sortKeys ? byKey(item) : [...item]).map(
          ([key, member]) => quote(asText(key), ensureAscii) + colon + write(member, inner),
        );
    const body = members.length === 0 ? "" : inner + members.join(comma + inner) + margin;
    return Array.isArray(item) ? `[${body}]` : `{${body}}`;
  }

  return write(value, indent === null ? "" : "\n");
}

function byKey(dict: Dict): [Value, Value][] {
  return sortedEntries(dict) ?? [...dict].sort(([a], [b]) => compareKeys(asText(a), asText(b)) ?? 0);
}

function asText(value: Value): string {
  if (typeof value === "string") return value;
  if (value instanceof Uint8Array)
    return Buffer.from(value.buffer, value.byteOffset, value.length).toString();
  return literal(value);
}

function literal(value: Value): string {
  if (!isNumeric(value) || !isFloat(value)) return jsonKey(value);
  const number = toNumber(value);
  return Number.isFinite(number) ? floatText(number) : String(number);
}

function quote(text: string, ensureAscii: boolean): string {
  const quoted = JSON.stringify(text);
  return ensureAscii && /[^ -~]/.test(quoted) ? escapeBeyondAscii(quoted) : quoted;
}

const HEX_DIGITS = "0123456789abcdef";

/** Fills a buffer, since `replace` with a callback takes seconds over megabytes of such text. */
function escapeBeyondAscii(text: string): string {
  let size = text.length;
  for (let at = 0; at < text.length; at++) if (text.charCodeAt(at) > 0x7e) size += 5;
  const output = Buffer.allocUnsafe(size);
  let end = 0;
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    if (unit <= 0x7e) {
      output[end++] = unit;
      continue;
    }
    output[end++] = "\\".charCodeAt(0);
    output[end++] = "u".charCodeAt(0);
    for (let shift = 12; shift >= 0; shift -= 4) output[end++] = HEX_DIGITS.charCodeAt((unit >> shift) & 15);
  }
  return output.toString("latin1");
}
