import fc from "fast-check";
import { expect, it } from "vitest";
import {
  activeInstance,
  daemonConnectionName,
  isConnected,
  Presence,
  presenceEvidence,
} from "../../../libs/protocol/index.ts";

const connection = (cid, instance = "p1", session = cid) => ({
  id: `S/${cid}`,
  publicKey: "UKEY",
  name: daemonConnectionName(instance, session),
  address: "::1",
});
const connected = (...args) => ({ type: "connected", connection: connection(...args) });
const disconnected = (...args) => ({
  type: "disconnected",
  connection: connection(...args),
  reason: "Client Closed",
});
const leaving = (why, instance = "p1") => ({ type: "leaving", instance, why });
const key = (state) => ({ type: "key", state, publicKey: "UKEY" });

/** Each event comes one second after the last, from 09:00:01. */
function presenceAfter(...events) {
  const presence = new Presence();
  for (const [index, event] of [key("accepted"), ...events].entries()) {
    presence.apply({ sequence: index + 1, time: Date.UTC(2026, 0, 1, 9, 0, index), name: "web01", event });
  }
  return presence.of("web01");
}

it.each([
  ["has not connected since its key was accepted", []],
  ["connected since 09:00:01 UTC on 2026-01-01", [connected(1)]],
  ["offline since 09:00:02 UTC on 2026-01-01 (connection closed)", [connected(1), disconnected(1)]],
  ["offline since 09:00:02 UTC on 2026-01-01 (key deleted)", [connected(1), key("deleted"), connected(2)]],
  ["connected since 09:00:01 UTC on 2026-01-01", [connected(1), connected(2), disconnected(1)]],
])("says: %s", (evidence, events) => {
  expect(presenceEvidence(presenceAfter(...events))).toBe(evidence);
});

it.each([
  ["connection closed: the minion was stopped", [leaving("stop"), disconnected(1)]],
  ["connection closed: its host was rebooting", [leaving("reboot"), disconnected(1)]],
  [
    "connection closed: its host was shutting down",
    [leaving("shutdown"), { ...disconnected(1), reason: "Stale Connection" }],
  ],
  ["connection reset", [{ ...disconnected(1), reason: "Read Error" }]],
  ["stopped answering the broker's pings", [{ ...disconnected(1), reason: "Stale Connection" }]],
  ["connection closed", [disconnected(1), leaving("stop")]],
  ["connection closed", [leaving("stop"), disconnected(1), connected(2, "p2"), disconnected(2, "p2")]],
  ["connection closed", [connected(2, "p2"), leaving("stop", "p2"), disconnected(2, "p2"), disconnected(1)]],
])("gives the reason: %s", (reason, events) => {
  expect(presenceAfter(connected(1), ...events).lastEnded.reason).toBe(reason);
});

it("doesn't count brine-call, which uses the minion's key", () => {
  expect(
    isConnected(presenceAfter({ type: "connected", connection: { ...connection(1), name: "brine-call" } })),
  ).toBe(false);
});

it("gives jobs to the first of two processes, until that one has gone", () => {
  const both = [connected(1, "first"), connected(2, "clone")];
  expect(activeInstance(presenceAfter(...both, connected(3, "first")))).toBe("first");
  expect(activeInstance(presenceAfter(...both, disconnected(1, "first"), connected(3, "first")))).toBe(
    "clone",
  );
});

it("ends with the same connections in whatever order, and however often, the advisories come", () => {
  const advisories = [
    connected(1, "a"),
    disconnected(1, "a"),
    connected(2, "b"),
    connected(3, "c"),
    disconnected(3, "c"),
  ];
  fc.assert(
    fc.property(fc.shuffledSubarray([...advisories, ...advisories], { minLength: 10 }), (events) => {
      expect(presenceAfter(...events).connections.map(({ id }) => id)).toEqual(["S/2"]);
    }),
    { seed: 3 },
  );
});
