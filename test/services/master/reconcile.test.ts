import { expect, test } from "vitest";
import { connectionId, daemonConnectionName, Presence } from "../../../libs/protocol/index.ts";
import { PAGE } from "../../../services/master/upkeep/broker-connections.ts";
import { Reconciler } from "../../../services/master/upkeep/reconcile.ts";

function reconcilerOver({ state, write, request }) {
  const term = {
    clock: { after: () => ({ cancel() {} }) },
    signal: new AbortController().signal,
    now: () => 0,
    log: { info() {} },
    authority: { edge: {} },
    followed: { async catchUpOnFacts() {} },
    state,
    writer: { write: async (_subject, event) => write(event) },
    system: { isClosed: () => false, requestMany: async () => [], request },
  };
  return new Reconciler(term, async () => {});
}

/** A master of so many minions, whose broker answers nothing. */
function setUp(accepted: number) {
  const [minions, written, timeouts] = [new Map(), [], []];
  const reconciler = reconcilerOver({
    state: { accepted: { size: accepted }, presence: { minions } },
    write: (event) => written.push(event),
    async request(_subject, _query, { timeout }) {
      timeouts.push(timeout);
      throw new Error("TIMEOUT");
    },
  });
  const connect = () =>
    minions.set(`m${minions.size}`, { connections: [{ id: connectionId("broker", minions.size) }] });
  return { reconciler, connect, written, timeouts };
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

/** A master whose broker answers, and on which minions connect with a notice or without. */
function withBroker() {
  const [presence, open, queries, written] = [new Presence(), [], [], []];
  /** The numbers of connections that the account's list lacks, and of those that a look-up doesn't find either. */
  const [unlisted, unknown] = [new Set(), new Set()];
  const reconciler = reconcilerOver({
    state: { accepted: { size: 0 }, presence },
    write(event) {
      written.push(event);
      presence.apply({ event, time: 0 });
    },
    async request(_subject, text) {
      const query = JSON.parse(text);
      queries.push(query);
      const listed = open.filter(({ cid }) => !unlisted.has(cid));
      const found = unknown.has(query.cid)
        ? []
        : [{ ...open[query.cid - 1], authorized_user: `key${query.cid}` }];
      const connections = query.cid ? found : listed.slice(query.offset, query.offset + query.limit);
      return { json: () => ({ data: { total: listed.length, connections } }) };
    },
  });
  function connect(count, isNoticed = true) {
    for (let left = count; left > 0; left--) {
      const [cid, name] = [open.length + 1, daemonConnectionName("process", 1)];
      const connection = { id: connectionId("broker", cid), name, publicKey: `key${cid}` };
      open.push({ cid, name });
      presence.accept(`m${cid}`, connection.publicKey);
      if (isNoticed) presence.apply({ event: { type: "connected", connection }, time: 0 });
    }
  }
  return { reconciler, connect, queries, written, presence, unlisted, unknown };
}

test("a broker is asked whose a connection is only if presence lacks it, on whichever page", async () => {
  const { reconciler, connect, queries, written } = withBroker();
  connect(1, false);
  connect(2 * PAGE);
  connect(1, false);
  await reconciler.run();
  const last = 2 * PAGE + 2;
  expect(queries.filter(({ auth }) => auth).map(({ cid }) => cid)).toEqual([1, last]);
  expect(written).toMatchObject([
    { opened: [{ publicKey: "key1" }, { publicKey: `key${last}` }], closed: [] },
  ]);
  queries.length = 0;
  await reconciler.run();
  expect(queries).toMatchObject([{ limit: 1 }]);
});

test.each([
  ["until they stop", 3, 0],
  ["for twelve rounds at most", 12, 100],
])("while many connect, a lost notice is put off %s", async (_, rounds, inTheLast) => {
  const { reconciler, connect, written } = withBroker();
  connect(2000);
  await reconciler.run();
  connect(1, false);
  for (let round = 0; round < rounds; round++) {
    connect(100);
    await reconciler.run();
  }
  expect(written).toEqual([]);
  connect(inTheLast);
  await reconciler.run();
  expect(written).toMatchObject([{ opened: [{ publicKey: "key2001" }] }]);
});

test("a connection that a list lacks is closed only if the broker doesn't know it either", async () => {
  const { reconciler, connect, written, unlisted, unknown } = withBroker();
  connect(3);
  unlisted.add(1).add(2);
  unknown.add(2);
  await reconciler.run();
  expect(written).toMatchObject([{ opened: [], closed: [{ publicKey: "key2" }] }]);
});

test("a connection that was closed for want of a listing is opened once when it is listed again", async () => {
  const { reconciler, connect, written, presence, unlisted, unknown } = withBroker();
  connect(2);
  for (const lacking of [unlisted, unknown]) lacking.add(1);
  await reconciler.run();
  expect(presence.of("m1").connections).toEqual([]);
  for (const lacking of [unlisted, unknown]) lacking.clear();
  await reconciler.run();
  await reconciler.run();
  expect(presence.of("m1").connections).toHaveLength(1);
  expect(written).toHaveLength(2);
});
