import { float, isInt, type Numeric, toNumber } from "../../python/index.ts";
import { refuse } from "../errors.ts";
import { applySign, calculate } from "../values/arithmetic.ts";
import { type Builtins, plain, takes } from "../values/builtin.ts";
import { asInteger, asNumber, asNumeric, asText, iterate, numeric, wrongType } from "../values/coerce.ts";
import { defined, type Item, truth } from "../values/item.ts";
import { fixedText, parseDecimal, parseInteger, roundTo, truncate } from "../values/numbers.ts";
import { str } from "../values/print.ts";

const SIZE_PREFIXES = "bkmgtpezy";

function decimalOf(item: Item): number | undefined {
  if (typeof item === "string") return parseDecimal(item);
  const number = numeric(defined(item));
  return number === undefined ? undefined : toNumber(number);
}

function toInteger(item: Item, fallback: Item = 0, base: Item = 10): Item {
  const exact = typeof item === "string" ? parseInteger(item, asInteger(base)) : item;
  if (isInt(exact)) return exact;
  const decimal = decimalOf(item);
  return decimal !== undefined && Number.isFinite(decimal) ? truncate(decimal) : fallback;
}

function toFloat(item: Item, fallback: Item = float(0)): Item {
  const decimal = decimalOf(item);
  return decimal === undefined ? fallback : float(decimal);
}

export function toNumberIfPossible(item: Item): Item {
  return typeof item === "string" ? (parseInteger(item) ?? toFloat(item, item)) : truncate(asNumeric(item));
}

function round(item: Item, places: Item = 0, method: Item = "common"): Item {
  if (method === "common") return roundTo(asNumeric(item), asInteger(places));
  if (method !== "ceil" && method !== "floor") return refuse("needs the method 'common', 'ceil' or 'floor'");
  const scale = Number(`1e${asInteger(places)}`);
  return float((Math[method](asNumber(item) * scale) + 0) / scale);
}

function fileSize(item: Item, binary: Item = false): string {
  const bytes = decimalOf(item) ?? wrongType(item, "a number");
  const base = truth(binary) ? 1024 : 1000;
  if (bytes < base) return bytes === 1 ? "1 Byte" : `${truncate(bytes)} Bytes`;
  if (!Number.isFinite(bytes)) refuse("needs a finite number");
  let power = 1;
  while (power < SIZE_PREFIXES.length - 1 && bytes >= base ** (power + 1)) power++;
  const prefix = SIZE_PREFIXES.charAt(power).toUpperCase();
  return `${fixedText(bytes / base ** power, 1)} ${truth(binary) ? `${prefix}i` : prefix.replace("K", "k")}B`;
}

function humanToBytes(size: Item, defaultUnit: Item = "B", metric: Item = false): Numeric {
  const [, digits = "", written] = /^([\d.]*)\s*(.*)$/s.exec(str(size).trim()) ?? [];
  const unit = (written || asText(defaultUnit)).toLowerCase();
  const amount = toNumberIfPossible(digits);
  if (typeof amount === "string" || !/^(b|[kmgtpezy](i?b)?)$/.test(unit)) return 0;
  const base = unit.length === 2 && truth(metric) ? 1000 : 1024;
  return truncate(
    asNumeric(calculate("*", amount, calculate("**", base, SIZE_PREFIXES.indexOf(unit.charAt(0))))),
  );
}

function average(source: Item): Item {
  if (typeof source === "string" || numeric(source) !== undefined)
    return toFloat(source, null) ?? wrongType(source, "numbers");
  const items = iterate(source);
  return calculate(
    "/",
    items.reduce((total, item) => calculate("+", total, item), 0),
    items.length,
  );
}

export const NUMBER_FILTERS: Builtins = {
  abs: plain((item) => applySign(1 / asNumber(item) < 0 || asNumber(item) < 0 ? -1 : 1, item)),
  avg: plain(average),
  filesizeformat: takes("binary?", fileSize),
  float: takes("default?", toFloat),
  human_to_bytes: takes("default_unit? handle_metric?", humanToBytes),
  int: takes("default? base?", toInteger),
  is_hex: plain((item) => typeof item === "string" && /^\s*[-+]?(0x_?)?[\da-f]+(_[\da-f]+)*\s*$/i.test(item)),
  round: takes("precision? method?", round),
  str_to_num: plain(toNumberIfPossible),
  to_num: plain(toNumberIfPossible),
};
