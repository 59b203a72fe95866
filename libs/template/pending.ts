type Continuation = (value: never) => unknown;

/**
 * A computation that stopped at a promise from the host, with the work that remains.
 *
 * One interpreter thus serves both forms of rendering. It runs synchronously until the host gives a promise,
 * and each enclosing construct adds its remainder here as the stack unwinds. Nothing ever runs twice.
 */
export class Pending<T> {
  declare readonly result: T;
  readonly promise: Promise<unknown>;
  readonly remainder: Continuation[] = [];

  constructor(promise: Promise<T>) {
    this.promise = promise;
  }

  /** Goes on with what the promise gave, up to the end or the next promise. */
  resume(settled: unknown): Eventual<T> {
    let value = settled;
    for (const [at, step] of this.remainder.entries()) {
      value = step(value as never);
      if (value instanceof Pending) {
        value.remainder.push(...this.remainder.slice(at + 1));
        break;
      }
    }
    return value as Eventual<T>;
  }
}

export type Eventual<T> = T | Pending<T>;

export function after<T, U>(value: Eventual<T>, next: (value: T) => Eventual<U>): Eventual<U> {
  if (!(value instanceof Pending)) return next(value);
  value.remainder.push(next);
  return value as Pending<unknown> as Pending<U>;
}

/** Visits the items in order, and stops at the first visit that gives a result. */
export function firstResult<T, R>(
  items: readonly T[],
  visit: (item: T, at: number) => Eventual<R | undefined>,
  start = 0,
): Eventual<R | undefined> {
  for (let at = start; at < items.length; at++) {
    const result = visit(items[at] as T, at);
    if (result === undefined) continue;
    return after(result, (settled) => (settled === undefined ? firstResult(items, visit, at + 1) : settled));
  }
  return undefined;
}

export function mapInOrder<T, R>(
  items: readonly T[],
  convert: (item: T) => Eventual<R>,
  results: R[] = [],
): Eventual<R[]> {
  while (results.length < items.length) {
    const result = convert(items[results.length] as T);
    if (result instanceof Pending) {
      return after<R, R[]>(result, (settled) => {
        results.push(settled);
        return mapInOrder(items, convert, results);
      });
    }
    results.push(result);
  }
  return results;
}
