import { isInt } from "../../python/index.ts";
import { fail } from "../errors.ts";
import { spendOnItems } from "../limits.ts";
import { characters, numeric, sequenceOf } from "./coerce.ts";
import { isHashable, lookUp } from "./compare.ts";
import { defined, type Item, kindOf, Range, TemplateObject, Tuple } from "./item.ts";

function indexable(subject: Item): ArrayLike<Item> | undefined {
  if (typeof subject === "string") return characters(subject);
  return subject instanceof Uint8Array ? subject : sequenceOf(subject);
}

/** Python's `subject[key]`, with no fallback on methods. */
export function memberOf(subject: Item, key: Item): Item | undefined {
  if (subject instanceof Map)
    return typeof key === "string" || isHashable(key) ? lookUp(subject, key) : undefined;
  if (typeof key === "string")
    return subject instanceof TemplateObject ? defined(subject).attribute(key) : undefined;
  const members = indexable(defined(subject));
  if (!members || !isInt(numeric(key))) return undefined;
  const index = Number(key);
  return members[index < 0 ? index + members.length : index];
}

export function slice(subject: Item, [from = null, to = null, by = null]: readonly Item[]): Item {
  const members = indexable(defined(subject)) ?? fail(`a '${kindOf(subject)}' cannot be sliced`);
  const step = sliceIndex(by) ?? 1;
  if (step === 0) fail("a slice's step cannot be zero");
  const [low, high] = step > 0 ? [0, members.length] : [-1, members.length - 1];
  const clamp = (index: number | undefined) =>
    index === undefined ? index : Math.max(low, Math.min(high, index < 0 ? index + members.length : index));
  const start = clamp(sliceIndex(from)) ?? (step > 0 ? low : high);
  const stop = clamp(sliceIndex(to)) ?? (step > 0 ? high : low);
  if (typeof members === "string" && step === 1) return members.slice(start, stop);
  if (subject instanceof Range) {
    return new Range(
      subject.start + start * subject.step,
      subject.start + stop * subject.step,
      subject.step * step,
    );
  }
  const positions = new Range(start, stop, step);
  spendOnItems(positions.length);
  const picked = positions.members().map((at) => members[at] as Item);
  if (typeof subject === "string") return picked.join("");
  if (subject instanceof Uint8Array) return Uint8Array.from(picked, Number);
  return subject instanceof Tuple ? new Tuple(picked) : picked;
}

function sliceIndex(item: Item): number | undefined {
  if (item === null) return undefined;
  return isInt(numeric(item)) ? Number(item) : fail(`a slice needs integers, not '${kindOf(defined(item))}'`);
}
