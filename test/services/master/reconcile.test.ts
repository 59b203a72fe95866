import { expect, test } from "vitest";
import { connectionId } from "../../../libs/protocol/index.ts";
import { Reconciler } from "../../../services/master/upkeep/reconcile.ts";

/** A master of so many minions, whose broker answers nothing. */
function setUp(accepted: number) {
  const [minions, written, timeouts] = [new Map(), [], []];
  const term = {
    clock: { after: () => ({ cancel() {} }) },
    signal: new AbortController().signal,
    now: () => 0,
    log: { info() {} },
    authority: { edge: {} },
    followed: { async catchUpOnFacts() {} },
    state: { accepted: { size: accepted }, presence: { minions } },
    writer: { write: async (_subject, event) => written.push(event) },
    system: {
      isClosed: () => false,
      requestMany: async () => [],
      async request(_subject, _query, { timeout }) {
        timeouts.push(timeout);
        throw new Error("TIMEOUT");
      },
    },
  };
  const connect = () =>
    minions.set(`m${minions.size}`, { connections: [{ id: connectionId("broker", minions.size) }] });
  return { reconciler: new Reconciler(term, async () => {}), connect, written, timeouts };
}

test("a silent broker is not taken for gone while minions still connect to it", async () => {
  const { reconciler, connect, written } = setUp(10);
  for (let round = 0; round < 6; round++) {
    connect();
    await reconciler.run();
  }
  await reconciler.run();
  expect(written).toEqual([]);
  await reconciler.run();
  expect(written).toMatchObject([{ brokerGone: true, closed: { length: 6 } }]);
});

test.each([
  [10, 4000],
  [50_000, 25_000],
])("with %i minions, a broker has %i ms to answer", async (accepted, ms) => {
  const { reconciler, connect, timeouts } = setUp(accepted);
  connect();
  await reconciler.run();
  expect(timeouts).toEqual([ms]);
});
