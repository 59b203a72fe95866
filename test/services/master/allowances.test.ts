import { expect, test } from "vitest";
import { RefusalBudget } from "../../../services/master/refusal-budget.ts";
import { KeyedJobs, MAX_KEYS_PER_AUTHOR } from "../../../services/master/state/keyed-jobs.ts";

const admitted = (budget, times, actorAt, crowd) =>
  Array.from({ length: times }, (_, at) => budget.admits(actorAt(at), crowd)).filter(Boolean).length;

test("one user's flood of refusals is counted, and crowds nobody out", () => {
  const budget = new RefusalBudget();
  expect(admitted(budget, 5000, () => ({ user: "dev" }), "known")).toBe(100);
  expect(budget.admits({ user: "ann" }, "known")).toBe(true);
  expect(budget.endRound()).toMatchObject([{ user: "dev", action: "flood", count: 4900 }]);
  expect(budget.endRound()).toEqual([]);
  expect(admitted(budget, 50, () => ({ user: "dev" }), "known")).toBe(4);
});

test("a flood from many addresses makes few records, which add up to it", () => {
  const budget = new RefusalBudget();
  expect(admitted(budget, 5000, (at) => ({ source: `a${at}` }), "strangers")).toBe(500);
  expect(budget.admits({ user: "ann" }, "known")).toBe(true);
  expect(budget.endRound().map(({ count }) => count)).toEqual([...Array(10).fill(1), 4490]);
  expect(admitted(budget, 5000, (at) => ({ source: `b${at}` }), "strangers")).toBe(6);
});

test("an idempotency key holds for a day, whatever other users publish", () => {
  const jobs = new KeyedJobs();
  const publish = (user, key, time) =>
    jobs.apply({
      sequence: 1,
      time,
      event: { type: "published", jid: key, user, idempotency: { key, request: "" } },
    });
  publish("ann", "deploy", 0);
  for (let at = 0; at <= MAX_KEYS_PER_AUTHOR; at++) publish("bob", `${at}`, 24 * 3_600_000);
  expect([jobs.find("/ann", "deploy")?.jid, jobs.find("/bob", "0"), jobs.find("/bob", "1")?.jid]).toEqual([
    "deploy",
    undefined,
    "1",
  ]);
  publish("bob", "late", 24 * 3_600_000 + 1);
  expect(jobs.find("/ann", "deploy")).toBeUndefined();
});
