/**
 * Gathers the items of callers that arrive while `work` is busy, and does them in one further run.
 * Each caller's run begins after its call, so it sees all that was true by then.
 */
export function batched<Item, Result>(
  work: (items: Item[]) => Promise<Result>,
): (item: Item) => Promise<{ result: Result; index: number }> {
  let busy: Promise<unknown> = Promise.resolve();
  let next: { items: Item[]; result: Promise<Result> } | undefined;
  return async (item) => {
    if (!next) {
      const items: Item[] = [];
      const result = busy.then(() => {
        next = undefined;
        return work(items);
      });
      busy = result.catch(() => undefined);
      next = { items, result };
    }
    const index = next.items.push(item) - 1;
    return { result: await next.result, index };
  };
}

export function coalesced<Result>(work: () => Promise<Result>): () => Promise<Result> {
  const run = batched<undefined, Result>(work);
  return async () => (await run(undefined)).result;
}

/** Runs one piece of work at a time for each key. */
export class Turns {
  readonly #last = new Map<string, Promise<unknown>>();

  async take<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const turn = (this.#last.get(key) ?? Promise.resolve()).then(work, work);
    this.#last.set(key, turn);
    try {
      return await turn;
    } finally {
      if (this.#last.get(key) === turn) this.#last.delete(key);
    }
  }
}
