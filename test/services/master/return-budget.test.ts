import { expect, test } from "vitest";
import { ReturnBudget, unaskedBytes } from "../../../services/master/jobs/return-budget.ts";
import { LogRoom } from "../../../services/master/room/log-room.ts";

const MB = 1_000_000;

function masterWith(roster: string[]) {
  const job = { runs: new Map(roster.map((minion) => [minion, {}])) };
  const offline = new Set();
  const term = {
    now: () => 0,
    room: new LogRoom(
      { lastGood: { settings: { event_log_max_bytes: 100 * MB } } },
      Number.POSITIVE_INFINITY,
    ),
    state: {
      jobs: { get: (jid) => (jid === "job" ? { state: job } : undefined) },
      presence: { of: (minion) => ({ connections: offline.has(minion) ? [] : [{}] }) },
    },
  };
  const budget = new ReturnBudget(term);
  const ask = (minion, jid, megabytes, logMegabytes = 0) =>
    budget.grant(minion, { jid, bytes: megabytes * MB, storedBytes: 0 }, logMegabytes * MB);
  return { budget, ask, offline, share: unaskedBytes(term, job) };
}

test("a job's grants and shares together stay within its budget, and a repeated request counts once", () => {
  const roster = Array.from({ length: 100 }, (_, index) => `m${index}`);
  const { ask, share } = masterWith(roster);
  const granted = roster.filter((minion) => ask(minion, "job", 3) === undefined);
  expect(granted).toHaveLength(4);
  expect(granted.length * 3 * MB + (100 - granted.length) * share).toBeLessThanOrEqual(25 * MB);
  expect(ask("m0", "job", 3)).toBeUndefined();
  expect(ask("m99", "job", 3)).toMatch(/one job's returns may take 25000000 bytes/);
});

test("room that is promised counts against the high-water mark, until it is stored or its minion leaves", () => {
  const { budget, ask, offline } = masterWith([]);
  expect(ask("a", "scheduled-1", 20, 50)).toBeUndefined();
  expect(ask("b", "scheduled-2", 15, 50)).toMatch(/beyond 80%/);
  budget.observe({ name: "a", event: { type: "ignored" } }, 10 * MB);
  expect(ask("b", "scheduled-2", 9, 60)).toBeUndefined();
  expect(ask("c", "scheduled-3", 5, 60)).toMatch(/beyond 80%/);
  offline.add("b");
  expect(ask("c", "scheduled-3", 5, 60)).toBeUndefined();
});
