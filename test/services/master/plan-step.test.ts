import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { daemonConnectionName, JobState, NEVER_SEEN } from "../../../libs/protocol/index.ts";
import { batchSizes } from "../../../services/master/jobs/batch-size.ts";
import { planStep } from "../../../services/master/jobs/plan-step.ts";

const jid = "20260101000000000000";
const NAME = daemonConnectionName("p", 1);
const ONLINE = { connections: [{ id: "S/1", name: NAME }], since: 0, ended: [] };
const LOST_GRACE_MS = 10_000;
const RESTART_GRACE_MS = 15_000;
const REBOOT_MS = 300_000;
const ENDINGS = {
  dies: "gone",
  stops: "connection closed: the minion was stopped",
  reboots: "gone",
  "stays down": "gone",
};

/** Plays a whole job against a clock of its own. Each minion has a `fate`, and takes `ms` to meet it. */
function play(minions, options) {
  const roster = minions.map((_, index) => `m${index}`);
  const presence = new Map(
    roster.map((id, index) => [id, minions[index].fate === "offline" ? NEVER_SEEN : ONLINE]),
  );
  let now = 1000;
  const job = new JobState({
    sequence: 1,
    time: now,
    name: "",
    event: { type: "published", jid, roster, timeoutSeconds: 5, verdicts: [], ...options },
  });
  const record = (name, event) => job.apply({ sequence: 0, time: now, name, event: { jid, ...event } });
  const due = [];
  const releases = [];
  while (!job.isClosed) {
    const circumstances = {
      now,
      heardUntil: now,
      leadingSince: 0,
      epoch: "e",
      broker: "S",
      waiting: new Set(),
      breakGraceMs: 0,
      timeOf: (time) => time,
      lostSince: () => ({ ms: 0, part: "master" }),
      lastStartAt: 0,
      reconnectGraceMs: 30_000,
      lostGraceMs: LOST_GRACE_MS,
      restartGraceMs: RESTART_GRACE_MS,
      presenceOf: (id) => presence.get(id),
    };
    const { step, wakeAt } = planStep(job, circumstances);
    if (step) {
      record("", { type: "advanced", ...step });
      for (const id of step.release?.minions ?? []) {
        const { fate, ms } = minions[roster.indexOf(id)];
        if (fate !== "frozen") record(id, { type: "started", instance: "p", session: 1 });
        if (fate !== "frozen") due.push({ id, fate, at: now + ms });
      }
      const inFlight = [...job.runs.values()].filter(
        (run) => run.startBy && ["pending", "running"].includes(run.outcome),
      ).length;
      if (step.release)
        releases.push({ at: now, count: step.release.minions.length, inFlight, errors: job.counts.failed });
      continue;
    }
    due.sort((a, b) => a.at - b.at);
    now = Math.min(wakeAt, due[0]?.at ?? Number.POSITIVE_INFINITY);
    expect(now, "an open job has something to wait for").toBeLessThan(Number.POSITIVE_INFINITY);
    if (due[0]?.at !== now) continue;
    const { id, fate } = due.shift();
    if (fate === "reboots" || fate === "stays down")
      record(id, { type: "started", instance: "p", session: 1, rebootSeconds: REBOOT_MS / 1000 });
    if (fate === "reboots") due.push({ id, fate: "works", at: now + REBOOT_MS - 1 });
    if (fate in ENDINGS)
      presence.set(id, {
        ...NEVER_SEEN,
        since: now,
        lastEnded: { name: NAME, at: now, reason: ENDINGS[fate], brokerGone: false },
      });
    else record(id, { type: "returned", retcode: Number(fate === "fails"), success: fate !== "fails" });
  }
  return { outcomes: [...job.runs.values()].map((run) => run.outcome), releases };
}

const fleet = (...fates) => fates.map((fate) => ({ fate, ms: 100 }));
const batch = (sizes, more = {}) => ({ batch: { sizes, waitSeconds: 0, ...more } });

describe("a rollout", () => {
  it("always ends, within its size and its error budget, whatever the minions do", () => {
    const minion = fc.record({
      fate: fc.constantFrom("works", "works", "fails", "offline", "frozen", "dies"),
      ms: fc.integer({ min: 1, max: 60_000 }),
    });
    const sizes = fc.array(fc.integer({ min: 1, max: 5 }), { minLength: 1, maxLength: 3 });
    const EXPECTED = {
      works: "succeeded",
      fails: "failed",
      offline: "not_connected",
      frozen: "no_response",
      dies: "lost",
    };
    fc.assert(
      fc.property(
        fc.array(minion, { minLength: 1, maxLength: 20 }),
        sizes,
        fc.nat(3),
        fc.option(fc.integer({ min: 1, max: 4 }), { nil: undefined, freq: 2 }),
        (minions, ramp, waitSeconds, maxErrors) => {
          const { outcomes, releases } = play(minions, batch(ramp, { waitSeconds, maxErrors }));
          for (const { inFlight, errors } of releases) {
            expect(inFlight).toBeLessThanOrEqual(Math.max(...ramp));
            expect(errors).toBeLessThan(maxErrors ?? Number.POSITIVE_INFINITY);
          }
          const budgetSpent =
            outcomes.filter((outcome) => outcome === "failed" || outcome === "lost").length >= maxErrors;
          for (const [index, outcome] of outcomes.entries()) {
            if (!(budgetSpent && outcome === "skipped")) expect(outcome).toBe(EXPECTED[minions[index].fate]);
          }
        },
      ),
      { seed: 4, numRuns: 400 },
    );
  });

  it("finishes each stage of a ramp before the next, and doesn't take a silent minion for the canary", () => {
    const { releases } = play(fleet("offline", "frozen", ...Array(7).fill("works")), batch([1, 2, 4]));
    expect(releases.map(({ count, inFlight }) => [count, inFlight])).toEqual([
      [1, 1],
      [1, 1],
      [2, 2],
      [4, 4],
    ]);
  });

  it("keeps a slot through --batch-wait, and a lost minion's through its grace", () => {
    const { releases } = play(fleet("works", "dies", "works"), batch([1], { waitSeconds: 2 }));
    expect(releases.map(({ at }) => at)).toEqual([1000, 3100, 3200 + LOST_GRACE_MS + 2000]);
  });

  it("gives a minion that was stopped the time for a restart", () => {
    const { releases } = play(fleet("stops", "works"), batch([1]));
    expect(releases.map(({ at }) => at)).toEqual([1000, 1100 + RESTART_GRACE_MS + LOST_GRACE_MS]);
  });

  it("keeps a rebooting host's slot until it is back, or its time is up, and then counts an error", () => {
    const { outcomes, releases } = play(fleet("reboots", "stays down", "works"), batch([1]));
    expect(outcomes).toEqual(["succeeded", "lost", "succeeded"]);
    expect(releases.map(({ at }) => at)).toEqual([1000, 1099 + REBOOT_MS, 1199 + 2 * REBOOT_MS]);
    expect(play(fleet("stays down", "works"), batch([1], { maxErrors: 1 })).outcomes).toEqual([
      "lost",
      "skipped",
    ]);
  });

  it("counts a lost minion as an error", () => {
    expect(play(fleet("dies", "works"), batch([1], { maxErrors: 1 })).outcomes).toEqual(["lost", "skipped"]);
  });
});

it("expires a queued minion that never comes", () => {
  expect(play(fleet("offline", "works"), { queueSeconds: 60 }).outcomes).toEqual(["expired", "succeeded"]);
});

it("reads batch sizes", () => {
  expect(batchSizes("1,10%,50%,200%", 25)).toEqual([1, 2, 12, 25]);
  expect(batchSizes("0.5%", 10)).toEqual([1]);
  for (const text of ["0", "0%", "-1", "1.5", "1,,2", "many"])
    expect(() => batchSizes(text, 10)).toThrow(/not a batch size/);
});
