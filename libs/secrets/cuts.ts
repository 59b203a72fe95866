import * as v from "valibot";
import { type Call, countField, valueField } from "../protocol/index.ts";
import { type Dict, isDict, MAX_VALUE_DEPTH, type Value } from "../python/index.ts";
import type { Span } from "./finder.ts";

export const MASK = "[masked]";

/**
 * What a mask stands for. `scalar` counts a value's scalars in order, keys too, and `at` and `length` place the mask
 * in that one's masked text. An original that is no text was the whole scalar.
 */
export const cutsSchema = v.array(v.tuple([countField, countField, countField, valueField]));
export type Cut = [scalar: number, at: number, length: number, original: Value];

export interface Masked<T> {
  readonly value: T;
  readonly cuts: Cut[];
}

/** Where a scalar lies in a mapping, which is given as far as it has been copied. */
export type Place = { readonly keyOf: Dict } | { readonly under: Value; readonly of: Dict } | undefined;

/** A copy in which `change` has replaced each scalar. */
export function mapScalars(
  value: Value,
  change: (item: Value, scalar: number, place: Place) => Value,
): Value {
  let scalar = 0;
  const visit = (item: Value, place: Place, depth: number): Value => {
    if (!Array.isArray(item) && !isDict(item)) return change(item, scalar++, place);
    if (depth > 2 * MAX_VALUE_DEPTH) throw new RangeError("The data is circular, or nested too deeply.");
    if (Array.isArray(item)) return item.map((member) => visit(member, place, depth + 1));
    const copy: Dict = new Map();
    const asKey = { keyOf: copy };
    for (const [key, member] of item)
      copy.set(visit(key, asKey, depth + 1), visit(member, { under: key, of: item }, depth + 1));
    return copy;
  };
  return visit(value, undefined, 0);
}

/** Gives the text with a mask for each span, and adds what they stand for to `cuts`. */
export function cutOut(text: string, spans: readonly Span[], scalar: number, cuts: Cut[]): string {
  let masked = "";
  let done = 0;
  for (const [start, end] of spans) {
    masked += text.slice(done, start);
    cuts.push([scalar, masked.length, MASK.length, text.slice(start, end)]);
    masked += MASK;
    done = end;
  }
  return masked + text.slice(done);
}

/** Throws if the cuts were not made in this value. */
export function restore({ value, cuts }: Masked<Value>): Value {
  let next = 0;
  const restored = mapScalars(value, (item, scalar) => {
    if (cuts[next]?.[0] !== scalar || typeof item !== "string") return item;
    let text: Value = "";
    let done = 0;
    for (let cut = cuts[next]; cut?.[0] === scalar; cut = cuts[++next]) {
      const [, at, length, original] = cut;
      if (at < done || at + length > item.length) return item;
      text = typeof original === "string" ? `${text}${item.slice(done, at)}${original}` : original;
      done = at + length;
    }
    return typeof text === "string" ? text + item.slice(done) : text;
  });
  if (next < cuts.length) throw new TypeError("What was masked doesn't fit the value.");
  return restored;
}

/** The part of the calls that is masked. */
export const argumentsOf = (calls: readonly Call[]): Value => calls.map(({ args, kwargs }) => [args, kwargs]);

/** `all` has the shape that `argumentsOf` gave. */
export function withArguments(calls: readonly Call[], all: Value): Call[] {
  return (all as [Value[], Dict][]).map(([args, kwargs], at) => ({
    fun: calls[at]?.fun ?? "",
    args,
    kwargs,
  }));
}
