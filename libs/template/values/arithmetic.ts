import { float, int, isInt, type Numeric, toNumber } from "../../python/index.ts";
import { fail } from "../errors.ts";
import { checkTextLength, repeatText, reserveItems, reserveText, spendOnText } from "../limits.ts";
import type { ArithmeticOperator } from "../syntax/ast.ts";
import { isIterable, iterate, numeric } from "./coerce.ts";
import { contains, isSetLike, setOf } from "./compare.ts";
import { percentFormat } from "./format-percent.ts";
import { DictView, defined, type Item, kindOf, Tuple } from "./item.ts";
import { bitLength, checkIntBits } from "./numbers.ts";

export function calculate(operator: ArithmeticOperator, left: Item, right: Item): Item {
  const a = numeric(left);
  const b = numeric(right);
  if (a !== undefined && b !== undefined) return onNumbers(operator, a, b);
  if (operator === "%" && typeof left === "string") return percentFormat(left, right);
  return (
    onContainers(operator, defined(left), defined(right)) ??
    fail(`unsupported operand types for ${operator}: '${kindOf(left)}' and '${kindOf(right)}'`)
  );
}

export function applySign(sign: 1 | -1, item: Item): Item {
  return onNumbers("*", sign, numeric(item) ?? fail(`a '${kindOf(defined(item))}' cannot take a sign`));
}

/** Joining two strings copies neither, so only the growth is charged. */
export function concatenate(left: string, right: string): string {
  checkTextLength(left.length + right.length);
  spendOnText(Math.min(left.length, right.length));
  return left + right;
}

function onNumbers(operator: ArithmeticOperator, left: Numeric, right: Numeric): Numeric {
  const [a, b] = [toNumber(left), toNumber(right)];
  const divides = operator === "/" || operator === "//" || operator === "%";
  if ((divides && b === 0) || (operator === "**" && a === 0 && b < 0)) fail("division by zero");
  const result = onFloats(operator, a, b);
  if (!isInt(left) || !isInt(right) || operator === "/" || (operator === "**" && b < 0)) {
    if (operator === "**" && !Number.isFinite(result) && Number.isFinite(a + b)) {
      fail("the power is too large, or is not a real number");
    }
    return float(result);
  }
  const isExact = typeof left === "number" && typeof right === "number" && operator !== "**";
  // Adding zero turns JavaScript's negative zero into the only zero that integers have.
  if (isExact && Number.isSafeInteger(result)) return result + 0;
  return int(onIntegers(operator, BigInt(left), BigInt(right)));
}

function onFloats(operator: ArithmeticOperator, a: number, b: number): number {
  switch (operator) {
    case "+":
      return a + b;
    case "-":
      return a - b;
    case "*":
      return a * b;
    case "/":
      return a / b;
    case "**":
      return a ** b;
    case "//":
      return Math.round((a - (a % b)) / b) - Number(a % b !== 0 && a < 0 !== b < 0) || 0 * (a / b);
    case "%":
      if (a % b === 0) return b < 0 ? -0 : 0;
      return a < 0 !== b < 0 ? (a % b) + b : a % b;
  }
}

function onIntegers(operator: Exclude<ArithmeticOperator, "/">, a: bigint, b: bigint): bigint {
  checkIntBits(operator === "**" ? Math.max(bitLength(a) - 1, 0) * Number(b) : bitLength(a) + bitLength(b));
  switch (operator) {
    case "+":
      return a + b;
    case "-":
      return a - b;
    case "*":
      return a * b;
    case "**":
      return a ** b;
    case "//":
      return (a - (((a % b) + b) % b)) / b;
    case "%":
      return ((a % b) + b) % b;
  }
}

function onContainers(operator: ArithmeticOperator, left: Item, right: Item): Item | undefined {
  if (operator === "+") return add(left, right);
  if (operator === "*") return repeat(left, right) ?? repeat(right, left);
  const isDifference =
    isSetLike(left) && (isSetLike(right) || (left instanceof DictView && isIterable(right)));
  if (operator !== "-" || !isDifference) return undefined;
  const unwanted = setOf(iterate(right));
  return setOf(iterate(left).filter((member) => !contains(unwanted, member)));
}

function add(left: Item, right: Item): Item | undefined {
  if (typeof left === "string" && typeof right === "string") return concatenate(left, right);
  if (left instanceof Tuple && right instanceof Tuple) return new Tuple(chain(left.items, right.items));
  if (Array.isArray(left) && Array.isArray(right)) return chain(left, right);
  if (!(left instanceof Uint8Array && right instanceof Uint8Array)) return undefined;
  reserveText(left.length + right.length);
  return Buffer.concat([left, right]);
}

function chain(left: readonly Item[], right: readonly Item[]): Item[] {
  reserveItems(left.length + right.length);
  return left.concat(right);
}

function repeat(subject: Item, count: Item): Item | undefined {
  if (!isInt(numeric(count))) return undefined;
  if (typeof subject === "string") return repeatText(subject, Number(count));
  if (!(Array.isArray(subject) || subject instanceof Tuple)) return undefined;
  const items = iterate(subject);
  const length = items.length * Math.max(0, Number(count)) || 0;
  reserveItems(length);
  const repeated = Array.from({ length }, (_, at) => items[at % items.length] as Item);
  return subject instanceof Tuple ? new Tuple(repeated) : repeated;
}
