import { float, int, isInt, type Numeric, toNumber } from "../../python/index.ts";
import { fail } from "../errors.ts";
import { MAX_INT_BITS, reserveText, spend } from "../limits.ts";

const RADIX_PREFIXES: Record<string, number> = { "0b": 2, "0o": 8, "0x": 16 };
const DECIMAL_FLOAT = /^[-+]?(?:\d+(?:_\d+)*(?:\.(?:\d+(?:_\d+)*)?)?|\.\d+(?:_\d+)*)(?:e[-+]?\d+(?:_\d+)*)?$/;
// No float has a digit other than zero beyond this place.
const LAST_DECIMAL_PLACE = 1100;

export function bitLength(value: bigint): number {
  return value === 0n ? 0 : (value < 0n ? -value : value).toString(2).length;
}

export function checkIntBits(bits: number): void {
  if (bits > MAX_INT_BITS) fail(`an integer would exceed the size limit of ${MAX_INT_BITS} bits`);
  spend(bits / 64);
}

/** Python's `int(text, base)`. */
export function parseInteger(text: string, base = 10): number | bigint | undefined {
  const [, sign, body = ""] = /^([-+]?)([\da-z]+(?:_[\da-z]+)*)$/.exec(text.trim().toLowerCase()) ?? [];
  const prefixed = RADIX_PREFIXES[body.slice(0, 2)];
  const radix = base === 0 ? (prefixed ?? 10) : base;
  const digits = (prefixed === radix ? body.slice(2) : body).replaceAll("_", "");
  if (!digits || radix < 2 || radix > 36) return undefined;
  checkIntBits(digits.length * Math.log2(radix));
  let value = 0n;
  for (const digit of digits) {
    const worth = Number.parseInt(digit, radix);
    if (Number.isNaN(worth)) return undefined;
    value = value * BigInt(radix) + BigInt(worth);
  }
  return int(sign === "-" ? -value : value);
}

/** Python's `float(text)`. */
export function parseDecimal(text: string): number | undefined {
  const word = text.trim().toLowerCase();
  if (/^[-+]?inf(inity)?$/.test(word)) return word.startsWith("-") ? -Infinity : Infinity;
  if (/^[-+]?nan$/.test(word)) return Number.NaN;
  return DECIMAL_FLOAT.test(word) ? Number(word.replaceAll("_", "")) : undefined;
}

/** Python's `int(number)`. */
export function truncate(value: Numeric): number | bigint {
  if (isInt(value)) return value;
  const number = toNumber(value);
  return Number.isFinite(number)
    ? int(BigInt(Math.trunc(number)))
    : fail("an infinite or NaN float has no integer");
}

function divideToEven(dividend: bigint, divisor: bigint): bigint {
  const quotient = dividend / divisor;
  const excess = 2n * (dividend % divisor) - divisor;
  return excess > 0n || (excess === 0n && quotient % 2n === 1n) ? quotient + 1n : quotient;
}

/** `|value| × 10^places`, rounded exactly, with ties to even. JavaScript's own rounding sends ties up. */
function scaled(value: number | bigint, places: number): bigint {
  let whole = value < 0 ? -value : value;
  let divisor = 1n;
  for (; typeof whole === "number" && !Number.isInteger(whole); whole *= 2) divisor *= 2n;
  const power = 10n ** BigInt(Math.abs(places));
  return places < 0
    ? divideToEven(BigInt(whole), divisor * power)
    : divideToEven(BigInt(whole) * power, divisor);
}

/** The size of a finite number, with this many decimals. */
export function fixedText(value: number, places: number): string {
  reserveText(places);
  const exact = Math.min(places, LAST_DECIMAL_PLACE);
  const digits = String(scaled(value, exact)).padStart(exact + 1, "0");
  return exact === 0 ? digits : `${digits.slice(0, -exact)}.${digits.slice(-exact).padEnd(places, "0")}`;
}

/** The first digits of a finite number, and the power of ten of the first one. */
export function significantDigits(value: number, count: number): { digits: string; exponent: number } {
  reserveText(count);
  const exact = Math.min(count, LAST_DECIMAL_PLACE);
  const exponent = Number(value.toExponential(100).split("e")[1]);
  const digits = String(scaled(value, exact - 1 - exponent));
  return {
    digits: digits.slice(0, exact).padEnd(count, "0"),
    exponent: exponent + Number(digits.length > exact),
  };
}

/** Python's `round(value, places)`. */
export function roundTo(value: Numeric, wanted: number): Numeric {
  const places = Math.max(-LAST_DECIMAL_PLACE, Math.min(wanted, LAST_DECIMAL_PLACE));
  if (isInt(value)) {
    return places >= 0 ? value : int(scaled(value, places) * 10n ** BigInt(-places) * (value < 0 ? -1n : 1n));
  }
  const number = toNumber(value);
  return Number.isFinite(number)
    ? float(Math.sign(number) * Number(`${scaled(number, places)}e${-places}`))
    : value;
}
