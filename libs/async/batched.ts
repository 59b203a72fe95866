import { SerialQueue } from "./serial-queue.ts";

/**
 * Gathers the items of callers that arrive while `work` is busy, and does them in one further run.
 * Each caller's run begins after its call, so it sees all that was true by then.
 */
export function batched<Item, Result>(
  work: (items: Item[]) => Promise<Result>,
): (item: Item) => Promise<{ result: Result; index: number }> {
  const queue = new SerialQueue();
  let next: { items: Item[]; result: Promise<Result> } | undefined;
  return async (item) => {
    if (!next) {
      const items: Item[] = [];
      const result = queue.run(() => {
        next = undefined;
        return work(items);
      });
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
