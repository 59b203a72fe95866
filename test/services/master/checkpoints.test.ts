import { expect, test } from "vitest";
import { decodeEvent, encode, subjects } from "../../../libs/protocol/index.ts";
import { KEEP_MS } from "../../../services/master/ledger/files.ts";
import { FleetState } from "../../../services/master/state/fleet-state.ts";
import { JobTable } from "../../../services/master/state/job-table.ts";
import { NeededParts } from "../../../services/master/state/needed-parts.ts";
import { Checkpoints } from "../../../services/master/upkeep/checkpoints.ts";
import { Dice } from "../../support/dice.ts";

const jid = "20260101000000000000";
const ROSTER = ["a", "b", "c"];
const published = {
  type: "published",
  jid,
  user: "ann",
  calls: [{ fun: "test.arg", args: [1n << 70n, null], kwargs: new Map([["k", "v"]]) }],
  target: { type: "glob", expr: "*" },
  roster: ROSTER,
  timeoutSeconds: 5,
  verdicts: [],
};

function randomEvent(dice: Dice) {
  const name = dice.pick(ROSTER);
  const held = { instance: dice.pick(["x", "y"]), session: dice.between(1, 3) };
  const by = { epoch: "e", at: 1.5, broker: "n" };
  const release = { minions: [name], startBy: 9.25, by, renewal: dice.between(0, 2) };
  const outcome = dice.pick(["queued", "lost", "no_response", "skipped"]);
  const verdict = { outcome, reason: "why", minions: [name], final: dice.chance(0.3), ...held };
  return dice.pick([
    ["", { type: "advanced", release, verdicts: [] }],
    ["", { type: "advanced", verdicts: [verdict] }],
    ["", { type: "cancelled", user: "bob" }],
    [name, { type: "started", pid: 7, ...held }],
    [name, { type: "interrupted" }],
    [name, { type: "returned", retcode: dice.between(0, 1), success: true, value: null }],
  ]);
}

test("a job that is restored from a checkpoint at any point goes on as if it had been read whole", () => {
  for (let seed = 1; seed <= 60; seed++) {
    const dice = new Dice(seed, "carry");
    const whole = new JobTable();
    whole.apply({ sequence: 1, time: 1, name: "", event: published });
    whole.carryBefore(2);
    let carried = whole;
    for (let sequence = 2; sequence < 15; sequence++) {
      const stored = encode({
        type: "checkpoint",
        asOf: 1,
        jobsFrom: 2,
        presence: [],
        jobs: carried.snapshot(),
      });
      carried = new JobTable();
      carried.restore(decodeEvent(subjects.checkpoint, stored).event.jobs);
      const [name, event] = randomEvent(dice);
      for (const table of [whole, carried])
        table.apply({ sequence, time: sequence + 0.5, name, event: { ...event, jid } });
      expect([carried.get(jid), carried.open.size], `seed ${seed}`).toEqual([
        whole.get(jid),
        whole.open.size,
      ]);
    }
  }
});

/** A term with one open job at sequence 10, and a log that has come to 100. */
function termWithOpenJob() {
  const state = new FleetState();
  state.apply({ sequence: 10, time: 1, name: "", event: published });
  const reader = { position: 100 };
  const term = {
    state,
    time: 0,
    purgedBefore: [],
    clock: { monotonic: () => term.time },
    config: { lastGood: { settings: { event_log_replicas: 1 } } },
    followed: { reader, checkpointSequence: 0, neededParts: new NeededParts() },
    writer: { write: async () => ++reader.position },
    connection: {
      async request(_, body) {
        term.purgedBefore.push(JSON.parse(body).seq);
        return { json: () => ({}) };
      },
    },
  };
  return { term, checkpoints: new Checkpoints(term) };
}

test("a trim passes an open job only by a checkpoint that is synced, and that one outlives the next", async () => {
  const { term, checkpoints } = termWithOpenJob();
  const cover = (wanted) => checkpoints.cover(wanted, { pressed: false, isBrief: true });
  expect(await cover(50)).toBeLessThanOrEqual(10);
  term.time += KEEP_MS + 1;
  term.followed.reader.position = 200;
  expect(await cover(150)).toBe(101);
  expect(term.purgedBefore).toEqual([101]);
  term.time += KEEP_MS + 1;
  expect(await cover(150)).toBe(150);
  expect(term.purgedBefore).toEqual([101, 201]);
});

test("a log that is pressed for room is trimmed at once", async () => {
  expect(await termWithOpenJob().checkpoints.cover(50, { pressed: true, isBrief: false })).toBe(50);
});

test("a return's parts are needed until its head is projected, or its minion has long been idle", () => {
  const parts = new NeededParts();
  const HOUR = 3_600_000;
  for (const hour of [1, 2, 3]) parts.notePart("slow", hour * 10, hour * HOUR);
  parts.notePart("gone", 5, 0);
  parts.noteHead("liar", 31, { sequences: [10], sha256: "" });
  expect(parts.firstHeadless(3 * HOUR)).toBe(10);
  parts.noteHead("slow", 40, { sequences: [10, 20, 30], sha256: "" });
  expect([parts.firstHeadless(3 * HOUR), parts.firstUnprojected(39), parts.firstUnprojected(40)]).toEqual([
    Number.POSITIVE_INFINITY,
    10,
    Number.POSITIVE_INFINITY,
  ]);
});
