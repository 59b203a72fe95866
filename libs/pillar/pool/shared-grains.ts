import { decodeValue, encode } from "../../protocol/index.ts";
import { type Dict, isDict, type Value, WholeFloat } from "../../python/index.ts";

/**
 * Most grains are the same on many minions, and encoding them costs more than rendering a pillar. So a batch
 * carries its first minion's grains, and for each minion a list: a number n stands for the next n grains of
 * those, a negative one skips as many, and a pair is a key with a value of its own.
 */

export type Entry = [Value, Value];

/** Gives the function that encodes a minion's grains against `common`. */
export function grainsPacker(common: Dict): (grains: Dict) => Uint8Array {
  const values = [...common.values()];
  const keys = [...common.keys()];
  const places = new Map(keys.map((key, at) => [key, at]));
  return (grains) => {
    const steps: (number | Entry)[] = [];
    let next = 0;
    let run = 0;
    for (const [key, value] of grains) {
      const place = keys[next] === key ? next : (places.get(key) ?? -1);
      const isShared = place >= next && isIdentical(value, values[place]);
      if (run > 0 && !(isShared && place === next)) {
        steps.push(run);
        run = 0;
      }
      if (!isShared) {
        steps.push([key, value]);
        continue;
      }
      if (place > next) steps.push(next - place);
      next = place + 1;
      run++;
    }
    return encode([...steps, run]);
  };
}

/** The result shares its values with `common`: copy before changing. */
export function unpackGrains(packed: Uint8Array, common: readonly Entry[]): Dict {
  const grains: Dict = new Map();
  let next = 0;
  for (const step of [decodeValue(packed)].flat()) {
    if (typeof step === "number") {
      for (const [key, value] of common.slice(next, next + Math.max(step, 0))) grains.set(key, value);
      next += Math.abs(step);
    } else if (Array.isArray(step)) grains.set(step[0] ?? null, step[1] ?? null);
    else throw new TypeError("The packed grains are damaged.");
  }
  return grains;
}

/** Stricter than Python's `==`: a template can tell `1` from `True`, and one order of keys from another. */
function isIdentical(left: Value | undefined, right: Value | undefined): boolean {
  if (typeof left !== "object" || left === null) return Object.is(left, right);
  if (Array.isArray(left)) {
    if (!Array.isArray(right) || left.length !== right.length) return false;
    for (let at = 0; at < left.length; at++) if (!isIdentical(left[at], right[at])) return false;
    return true;
  }
  if (left instanceof WholeFloat) return right instanceof WholeFloat && Object.is(left.value, right.value);
  if (!isDict(left) || !isDict(right) || left.size !== right.size) return false;
  const others = right.entries();
  for (const [key, item] of left) {
    const [otherKey, otherItem] = others.next().value ?? [];
    if (key !== otherKey || !isIdentical(item, otherItem)) return false;
  }
  return true;
}
