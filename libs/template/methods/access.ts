import { isFloat, isInt } from "../../python/index.ts";
import { type Builtins, boundMethod, plain } from "../values/builtin.ts";
import { asNumber } from "../values/coerce.ts";
import {
  defined,
  type Item,
  ItemSet,
  kindOf,
  Range,
  TemplateObject,
  Tuple,
  Undefined,
} from "../values/item.ts";
import { bitLength } from "../values/numbers.ts";
import { memberOf } from "../values/subscript.ts";
import { DICT_METHODS, LIST_METHODS, SEQUENCE_METHODS, SET_METHODS } from "./containers.ts";
import { BYTES_METHODS } from "./encodings.ts";
import { TEXT_METHODS } from "./text.ts";

const INT_METHODS: Builtins<number | bigint> = { bit_length: plain((value) => bitLength(BigInt(value))) };
const FLOAT_METHODS: Builtins = { is_integer: plain((value) => Number.isInteger(asNumber(value))) };

/** Python's `getattr`. These tables are all that a template can reach. */
export function attributeOf(subject: Item, name: string): Item | undefined {
  if (subject instanceof Map) return boundMethod(DICT_METHODS, subject, name);
  if (typeof subject === "string") return boundMethod(TEXT_METHODS, subject, name);
  if (Array.isArray(subject)) return boundMethod(LIST_METHODS, subject, name);
  if (subject instanceof ItemSet) return boundMethod(SET_METHODS, subject, name);
  if (subject instanceof Tuple || subject instanceof Range) {
    return boundMethod<Item>(SEQUENCE_METHODS, subject, name) ?? subject.attribute(name);
  }
  if (subject instanceof TemplateObject) return defined(subject).attribute(name);
  if (subject instanceof Uint8Array) return boundMethod(BYTES_METHODS, subject, name);
  if (isInt(subject)) return boundMethod(INT_METHODS, subject, name);
  return isFloat(subject) ? boundMethod<Item>(FLOAT_METHODS, subject, name) : undefined;
}

export function absent(subject: Item, what: string): Undefined {
  return new Undefined(`'${subject === null ? "None" : `${kindOf(subject)} object`}' has no ${what}`);
}

/** `subject.name`, where a method comes before a key. */
export function getAttribute(subject: Item, name: string): Item {
  const found = attributeOf(subject, name) ?? memberOf(subject, name);
  return found === undefined ? absent(subject, `attribute '${name}'`) : found;
}

/** `subject[key]`, where a key comes before a method. The key may be secret, so the caller describes it. */
export function getItem(subject: Item, key: Item, description: string): Item {
  const member = memberOf(subject, key);
  if (member !== undefined) return member;
  return (typeof key === "string" ? attributeOf(subject, key) : undefined) ?? absent(subject, description);
}
