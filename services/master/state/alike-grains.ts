import { type Dict, isDict, type Value } from "../../../libs/python/index.ts";

const COMPARED_WITH = 8;

/**
 * Most of a minion's grains are those of many others. Holding each such value once takes a fleet's grains from
 * hundreds of objects a minion to a few, which is most of the master's memory and of its time in garbage collection.
 */
export class AlikeGrains {
  /** The latest first. */
  readonly #recent: Dict[] = [];

  /** Replaces values by identical ones of recent minions, so none may be changed in place afterwards. */
  share(grains: Dict): void {
    for (const [name, value] of grains) {
      const twin = this.#recent.find((other) => isIdentical(other.get(name), value));
      if (twin) grains.set(name, twin.get(name) ?? null);
    }
    if (this.#recent.unshift(grains) > COMPARED_WITH) this.#recent.pop();
  }
}

/** Stricter than Python's `==`: types and the order of keys count, since both show. */
function isIdentical(left: Value | undefined, right: Value | undefined): boolean {
  if (Array.isArray(left) && Array.isArray(right))
    return left.length === right.length && left.every((item, at) => isIdentical(item, right[at]));
  if (isDict(left) && isDict(right))
    return (
      left === right ||
      (isIdentical([...left.keys()], [...right.keys()]) &&
        isIdentical([...left.values()], [...right.values()]))
    );
  return Object.is(left, right);
}
