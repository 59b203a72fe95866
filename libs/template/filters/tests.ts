import { isFloat, isInt } from "../../python/index.ts";
import { Fault } from "../errors.ts";
import { isLower, isUpper } from "../methods/text-tools.ts";
import { calculate } from "../values/arithmetic.ts";
import { type Builtin, type Builtins, plain, takes } from "../values/builtin.ts";
import { isIterable, numeric, sequenceOf } from "../values/coerce.ts";
import { contains, equal, order } from "../values/compare.ts";
import { type Item, OMITTED, TemplateObject, Undefined } from "../values/item.ts";
import { str } from "../values/print.ts";
import { MATCH_TEST } from "./regex.ts";

export function unavailable(kind: "filter" | "test", name: string): Fault {
  return new Fault(`the ${kind} '${name}' does not exist, or is not supported`, { missing: { kind, name } });
}

function ordering(holds: (sign: number) => boolean): Builtin {
  return takes("other", (item, other) => holds(order(item, other)));
}

function leaves(item: Item, divisor: Item, remainder: number): boolean {
  return equal(calculate("%", item, divisor), remainder);
}

const equals = takes("other", (item, other) => equal(item, other));
const differs = takes("other", (item, other) => !equal(item, other));
const below = ordering((sign) => sign < 0);
const above = ordering((sign) => sign > 0);
const atMost = ordering((sign) => sign <= 0);
const atLeast = ordering((sign) => sign >= 0);

export const TESTS: Builtins = {
  "!=": differs,
  "<": below,
  "<=": atMost,
  "==": equals,
  ">": above,
  ">=": atLeast,
  boolean: plain((item) => typeof item === "boolean"),
  callable: plain((item) => item instanceof TemplateObject && item.call !== undefined),
  defined: plain((item) => !(item instanceof Undefined)),
  divisibleby: takes("num", (item, divisor) => leaves(item, divisor, 0)),
  eq: equals,
  equalto: equals,
  escaped: plain(() => false),
  even: plain((item) => leaves(item, 2, 0)),
  false: plain((item) => item === false),
  float: plain(isFloat),
  ge: atLeast,
  greaterthan: above,
  gt: above,
  in: takes("seq", (item, container) => contains(container, item)),
  integer: plain(isInt),
  iterable: plain(isIterable),
  le: atMost,
  lessthan: below,
  list: plain(Array.isArray),
  lower: plain((item) => isLower(str(item))),
  lt: below,
  mapping: plain((item) => item instanceof Map),
  match: MATCH_TEST,
  ne: differs,
  none: plain((item) => item === null),
  number: plain((item) => numeric(item) !== undefined),
  odd: plain((item) => leaves(item, 2, 1)),
  sameas: takes("other", (item, other) => item === other),
  sequence: plain((item) =>
    item instanceof TemplateObject ? item === OMITTED || sequenceOf(item) !== undefined : isIterable(item),
  ),
  string: plain((item) => typeof item === "string"),
  true: plain((item) => item === true),
  undefined: plain((item) => item instanceof Undefined),
  upper: plain((item) => isUpper(str(item))),
};
