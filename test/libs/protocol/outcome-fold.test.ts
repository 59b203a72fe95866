import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { foldRuns, JobState, minionsTouchedBy, RESUME_WINDOW_MS } from "../../../libs/protocol/index.ts";

const jid = "20260101000000000000";
const ROSTER = ["a", "b", "c"];

const published = (release = ["a"]) => ({
  type: "published",
  jid,
  roster: ROSTER,
  release: { minions: release, startBy: 5000 },
  verdicts: [],
});
const release = (...minions) => [
  "",
  { type: "advanced", jid, release: { minions, startBy: 9000 }, verdicts: [] },
];
const verdict = (outcome, minion = "a", more = {}) => [
  "",
  { type: "advanced", jid, verdicts: [{ outcome, reason: outcome, minions: [minion], ...more }] },
];
const lost = (session = 1, instance = "p1", minion = "a") => verdict("lost", minion, { instance, session });
const started = (session = 1, instance = "p1", minion = "a") => [
  minion,
  { type: "started", jid, instance, session },
];
const rebooting = (...args) => {
  const [minion, event] = started(...args);
  return [minion, { ...event, rebootSeconds: 600 }];
};
const declined = (instance = "p1", minion = "a") => [
  minion,
  { type: "declined", jid, instance, reason: "late" },
];
const interrupted = (minion = "a") => [minion, { type: "interrupted", jid }];
const returned = (retcode = 0, minion = "a", more = {}) => [
  minion,
  { type: "returned", jid, retcode, success: retcode === 0, value: null, ...more },
];

function logOf(events, first = published()) {
  return [["", first], ...events].map(([name, event], index) => ({
    sequence: index + 1,
    time: 1000 + index,
    name,
    event,
  }));
}

function fold([first, ...rest]) {
  const job = new JobState(first);
  for (const entry of rest) job.apply(entry);
  return job;
}

describe("one minion's outcome", () => {
  it.each([
    ["pending", "when sent", []],
    ["running", "when acknowledged", [started()]],
    ["succeeded", "on a return with no start", [returned()]],
    ["failed", "by its first return, whatever follows", [started(), returned(3), returned(0)]],
    ["killed", "when the return says so", [started(), returned(-9, "a", { killed: "a signal" })]],
    ["no_response", "when the window closes first", [verdict("no_response"), started()]],
    ["running", "when the start beats the verdict to the log", [started(), verdict("no_response")]],
    ["no_response", "when a start is taken back", [started(), declined()]],
    ["no_response", "when a lost start turns out never to have run", [started(), lost(), declined()]],
    ["running", "when another holder of the key declines", [started(), declined("p2")]],
    ["lost", "when its connection ends", [started(), lost()]],
    ["running", "when it resumes on a later connection", [started(), lost(), started(2)]],
    ["running", "when the verdict is about an earlier connection", [started(), started(2), lost(1)]],
    ["running", "when a later process adopts it", [started(), lost(), started(1, "p2")]],
    ["running", "when the verdict is about the process before", [started(), started(1, "p2"), lost()]],
    ["lost", "after a crash, whatever is redelivered", [started(), interrupted(), started(2)]],
    ["succeeded", "when a late return corrects lost", [started(), lost(), returned()]],
    ["running", "when a cancellation comes too late to skip it", [started(), verdict("skipped")]],
  ])("is %s %s", (outcome, _, events) => {
    expect(fold(logOf(events)).runs.get("a").outcome).toBe(outcome);
  });

  it("counts nothing from off the roster, or from a minion that the job was not released to", () => {
    const job = fold(
      logOf([returned(0, "stranger"), returned(0, "b"), verdict("skipped", "c"), returned(0, "c")]),
    );
    expect(Array.from(job.runs, ([minion, run]) => [minion, run.outcome])).toEqual([
      ["a", "pending"],
      ["b", "pending"],
      ["c", "skipped"],
    ]);
  });

  it("is rebooting until the process of the next boot speaks, and keeps the time of its start", () => {
    const runAfter = (...events) => fold(logOf([started(), rebooting(), ...events])).runs.get("a");
    expect(runAfter()).toMatchObject({ reason: "its host is rebooting", reboot: { at: 1002, seconds: 600 } });
    expect(runAfter(started(1, "p2"))).toMatchObject({
      reason: undefined,
      reboot: undefined,
      startedAt: 1001,
    });
  });

  it("stays lost once the master has stopped watching for it", () => {
    const log = logOf([started(), lost(), started(2)]);
    log[3].time += RESUME_WINDOW_MS;
    expect(fold(log).runs.get("a").outcome).toBe("lost");
  });
});

describe("any log", () => {
  const SEED = { seed: 2, numRuns: 1500 };
  const minion = fc.constantFrom(...ROSTER, "stranger");
  const instance = fc.constantFrom("p1", "p2");
  const session = fc.integer({ min: 1, max: 3 });
  const silence = fc.constantFrom("queued", "not_connected", "no_response", "expired", "skipped");
  const event = fc.oneof(
    minion.map((name) => release(name)),
    fc.tuple(silence, minion).map((args) => verdict(...args)),
    fc.tuple(session, instance, minion).map((args) => lost(...args)),
    fc.tuple(session, instance, minion).map((args) => started(...args)),
    fc.tuple(session, instance, minion).map((args) => rebooting(...args)),
    fc.tuple(instance, minion).map((args) => declined(...args)),
    minion.map((name) => interrupted(name)),
    fc.tuple(fc.constantFrom(0, 1), minion).map((args) => returned(...args)),
  );
  const anyLog = fc
    .tuple(fc.array(event, { maxLength: 25 }), fc.subarray(ROSTER))
    .map(([events, first]) => logOf(events, published(first)));

  /** Keeps the entries that changed something, as every first delivery in a real log does or could have. */
  function withoutNoise([first, ...rest]) {
    const job = new JobState(first);
    const changes = (entry) => {
      let changed = false;
      job.apply(entry, () => {
        changed = true;
      });
      return changed;
    };
    return [first, ...rest.filter(changes)];
  }

  it("gives the same runs when any entry comes again, however much later", () => {
    fc.assert(
      fc.property(anyLog.map(withoutNoise), fc.array(fc.tuple(fc.nat(), fc.nat())), (log, repeats) => {
        const repeated = [...log];
        for (const [which, delay] of repeats) {
          const original = log[which % log.length];
          const after = repeated.indexOf(original) + 1;
          repeated.splice(after + (delay % (repeated.length - after + 1)), 0, { ...original, time: 99_999 });
        }
        expect(fold(repeated).runs).toEqual(fold(log).runs);
      }),
      SEED,
    );
  });

  it("gives the same runs in any batches, with only the touched runs loaded from a store", () => {
    fc.assert(
      fc.property(anyLog, fc.infiniteStream(fc.integer({ min: 1, max: 6 })), (log, sizes) => {
        const store = new Map();
        for (const rest = [...log]; rest.length > 0; ) {
          const batch = rest.splice(0, sizes.next().value);
          const touched = batch.flatMap(minionsTouchedBy).filter((name) => store.has(name));
          const runs = new Map(touched.map((name) => [name, JSON.parse(store.get(name))]));
          for (const entry of batch) foldRuns(runs, entry);
          for (const [name, run] of runs) store.set(name, JSON.stringify(run));
        }
        expect(new Map(Array.from(store, ([name, run]) => [name, JSON.parse(run)]))).toEqual(fold(log).runs);
      }),
      SEED,
    );
  });

  it("keeps exactly one outcome for each roster minion, and counts that agree", () => {
    fc.assert(
      fc.property(anyLog, (log) => {
        const job = fold(log);
        expect([...job.runs.keys()]).toEqual(ROSTER);
        for (const [outcome, count] of Object.entries(job.counts)) {
          expect(count).toBe([...job.runs.values()].filter((run) => run.outcome === outcome).length);
        }
      }),
      SEED,
    );
  });
});
