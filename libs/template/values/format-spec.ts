import { floatText, isInt, type Numeric, toNumber } from "../../python/index.ts";
import { fail } from "../errors.ts";
import { repeatText, reserveText } from "../limits.ts";
import { characters, numeric } from "./coerce.ts";
import { defined, type Item, kindOf } from "./item.ts";
import { fixedText, significantDigits } from "./numbers.ts";
import { str } from "./print.ts";

/** Python's format specification, which `%` and `str.format` spell differently. */
export interface FormatSpec {
  fill: string;
  align: string | undefined;
  sign: string;
  alternate: boolean;
  width: number;
  grouping: string;
  precision: number | undefined;
  type: string;
}

const SPEC = /^(?:(.)?([<>=^]))?([-+ ])?(#)?(0)?(\d+)?([,_])?(?:\.(\d+))?([bcdeEfFgGnosxX%])?$/su;
const RADIXES: Record<string, number> = { "": 10, d: 10, n: 10, b: 2, o: 8, x: 16, X: 16 };

/** Python's `format(item, spec)`. */
export function formatItem(item: Item, specText: string): string {
  if (specText === "") return str(item);
  const [, fill, align, sign = "", alternate, zero, width = "0", grouping = "", precision, type = ""] =
    SPEC.exec(specText) ?? fail("invalid format specifier");
  const number = numeric(item);
  const spec: FormatSpec = {
    fill: fill ?? zero ?? " ",
    align: align ?? (zero && number !== undefined ? "=" : undefined),
    sign,
    alternate: alternate !== undefined,
    width: Number(width),
    grouping,
    precision: precision === undefined ? undefined : Number(precision),
    type,
  };
  if (isInt(number) && precision !== undefined && type in RADIXES)
    fail("an integer's format takes no precision");
  if (number !== undefined && type !== "s") return formatNumber(number, spec);
  const suitsText = (type === "" || type === "s") && !sign && !grouping && !alternate && align !== "=";
  if (typeof item === "string" && suitsText) return formatText(item, spec);
  return fail(`the format specifier does not suit a '${kindOf(defined(item))}'`);
}

export function formatText(text: string, spec: FormatSpec): string {
  const shown = spec.precision === undefined ? text : Array.from(text).slice(0, spec.precision).join("");
  return pad(shown, spec.width, spec.fill, spec.align ?? "<");
}

export function pad(text: string, width: number, fill: string, align: string): string {
  const gap = width - characters(text).length;
  const before = align === "^" ? Math.floor(gap / 2) : gap * Number(align !== "<");
  return repeatText(fill, before) + text + repeatText(fill, gap - before);
}

export function formatNumber(value: Numeric, spec: FormatSpec): string {
  reserveText(spec.width + (spec.precision ?? 0));
  const number = toNumber(value);
  if (spec.type === "c" && isInt(value)) {
    if (number < 0 || number > 0x10ffff) fail("format 'c' needs a Unicode code point");
    return pad(String.fromCodePoint(number), spec.width, spec.fill, spec.align ?? ">");
  }
  const radix = isInt(value) ? (RADIXES[spec.type] ?? 0) : 0;
  let lead = number < 0 || Object.is(number, -0) ? "-" : spec.sign.replace("-", "");
  let body: string;
  if (isInt(value) && radix) {
    body = value
      .toString(radix)
      .replace("-", "")
      .padStart(spec.precision ?? 0, "0");
    if (spec.alternate && radix !== 10) lead += `0${spec.type}`;
  } else body = floatBody(Math.abs(number), spec);
  if (spec.grouping) body = group(body, spec, radix && radix !== 10 ? 4 : 3, spec.width - lead.length);
  if (/[A-Z]/.test(spec.type)) body = body.toUpperCase();
  if (spec.align === "=") return lead + pad(body, spec.width - lead.length, spec.fill, ">");
  return pad(lead + body, spec.width, spec.fill, spec.align ?? ">");
}

function group(body: string, spec: FormatSpec, size: number, width: number): string {
  let digits = (size === 4 ? body : /^\d*/.exec(body)?.[0]) ?? "";
  const rest = body.slice(digits.length);
  if (spec.fill === "0" && spec.align === "=") {
    const room = width - rest.length;
    digits = digits.padStart(room - Math.floor((room - 1) / (size + 1)), "0");
  }
  const groups = [];
  for (let end = digits.length; end > 0; end -= size) groups.push(digits.slice(Math.max(0, end - size), end));
  return groups.reverse().join(spec.grouping) + rest;
}

function floatBody(size: number, { type, precision, alternate }: FormatSpec): string {
  if (/[bcdoxX]/.test(type)) fail(`format '${type}' needs an integer, not a float`);
  const shown = type === "%" ? size * 100 : size;
  const suffix = type === "%" ? "%" : "";
  if (!Number.isFinite(shown) || (type === "" && precision === undefined)) return floatText(shown) + suffix;
  const places = precision ?? 6;
  if (/[fF%]/.test(type)) return fixedText(shown, places) + (alternate && places === 0 ? "." : "") + suffix;
  const isGeneral = !/[eE]/.test(type);
  const count = isGeneral ? Math.max(places, 1) : places + 1;
  const { digits, exponent } = significantDigits(size, count);
  const tidy = (text: string) => {
    if (alternate) return text.includes(".") ? text : `${text}.`;
    let end = text.length;
    while (isGeneral && text.includes(".") && text[end - 1] === "0") end--;
    return text.slice(0, end).replace(/\.$/, "");
  };
  if (isGeneral && exponent >= -4 && exponent < count - Number(type === "")) {
    const text = tidy(fixedText(size, count - 1 - exponent));
    return type === "" && !text.includes(".") ? `${text}.0` : text;
  }
  const power = String(Math.abs(exponent)).padStart(2, "0");
  return `${tidy(`${digits[0]}.${digits.slice(1)}`)}e${exponent < 0 ? "-" : "+"}${power}`;
}
