import { isInt } from "../../python/index.ts";
import { fail } from "../errors.ts";
import { checkTextLength, spendOnText } from "../limits.ts";
import { asInteger, numeric } from "./coerce.ts";
import { type FormatSpec, formatNumber, formatText } from "./format-spec.ts";
import { defined, type Item, kindOf, Tuple } from "./item.ts";
import { truncate } from "./numbers.ts";
import { convertedText } from "./print.ts";

const DIRECTIVE = /%(?:\(([^)]*)\))?([-+ #0]*)(\*|\d+)?(?:\.(\*|\d*))?[hlL]?(.?)/gs;

/** Python's `text % operand`. */
export function percentFormat(text: string, operand: Item): string {
  const unused = operand instanceof Tuple ? [...operand.items] : [operand];
  const next = () =>
    unused.length > 0 ? (unused.shift() as Item) : fail("not enough arguments for format string");
  const size = (written: string) => (written === "*" ? asInteger(next()) : Number(written));
  let length = 0;
  const result = text.replace(
    DIRECTIVE,
    (
      whole,
      key: string | undefined,
      flags: string,
      width = "",
      precision: string | undefined,
      type: string,
    ) => {
      if (whole === "%%") return "%";
      const signedWidth = size(width);
      const spec: FormatSpec = {
        fill: " ",
        align: flags.includes("-") || signedWidth < 0 ? "<" : ">",
        sign: ["+", " "].find((sign) => flags.includes(sign)) ?? "",
        alternate: flags.includes("#"),
        width: Math.abs(signedWidth),
        grouping: "",
        precision: precision === undefined ? undefined : Math.max(0, size(precision)),
        type,
      };
      const piece = formatDirective(key === undefined ? next() : namedArgument(operand, key), spec, flags);
      length += piece.length;
      checkTextLength(length);
      return piece;
    },
  );
  if (unused.length > 0 && !(operand instanceof Map || Array.isArray(operand))) {
    fail("not all arguments converted during string formatting");
  }
  spendOnText(result.length);
  return result;
}

function namedArgument(operand: Item, key: string): Item {
  if (!(operand instanceof Map)) return fail("a format with named fields needs a dict");
  const item = operand.get(key);
  return item === undefined ? fail("the dict lacks a key that the format string names") : item;
}

function formatDirective(item: Item, spec: FormatSpec, flags: string): string {
  const { type } = spec;
  if (/[sra]/.test(type)) return formatText(convertedText(item, type), spec);
  if (type === "c" && typeof item === "string" && [...item].length === 1) return formatText(item, spec);
  if (!/[cdiuoxXeEfFgG]/.test(type)) fail("the format string has an incomplete or unsupported '%' directive");
  const number = numeric(item);
  if (number === undefined || (/[coxX]/.test(type) && !isInt(number))) {
    fail(`format '%${type}' cannot take a '${kindOf(defined(item))}'`);
  }
  const padded = flags.includes("0") && spec.align === ">" ? { ...spec, fill: "0", align: "=" } : spec;
  return /[diu]/.test(type)
    ? formatNumber(truncate(number), { ...padded, type: "d" })
    : formatNumber(number, padded);
}
