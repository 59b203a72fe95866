import fc from "fast-check";
import { expect, it } from "vitest";
import { decide, evolve, RECEIVED } from "../../../services/minion/jobs/admission.ts";

const CALM = { mode: "supervised", isInTime: true, isStopping: false, killedFor: undefined, jobsHeld: 1 };
const RESULTS = {
  takeSlot: [{ type: "slotTaken" }, { type: "waited" }, { type: "refused", reason: "no slot" }],
  journal: [{ type: "journalled" }, { type: "refused", reason: "no disk" }],
  announce: [{ type: "acknowledged" }, { type: "unacknowledged", problem: "no answer" }],
  askToStart: [{ type: "waited" }, { type: "notRenewed", blame: undefined }],
};

it("runs a job only in time and straight after an acknowledged start, and drops none that is journalled", () => {
  const turn = fc.tuple(fc.constantFrom(true, true, true, false, undefined), fc.nat());
  const endings = new Set();
  const property = fc.property(fc.array(turn, { minLength: 12, maxLength: 30 }), (turns) => {
    const history = [];
    for (const [isInTime, luck] of turns) {
      const { type } = decide(history.reduce(evolve, RECEIVED), { ...CALM, isInTime });
      const types = history.map((progress) => progress.type);
      if (type === "run") expect([isInTime, types.at(-1)]).toEqual([true, "acknowledged"]);
      if (type === "announce") expect(types).toEqual(expect.arrayContaining(["slotTaken", "journalled"]));
      if (type === "drop") expect(types).not.toContain("journalled");
      if (!RESULTS[type]) return void endings.add(type);
      history.push(RESULTS[type][luck % RESULTS[type].length]);
    }
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
  expect(endings).toEqual(new Set(["run", "drop", "decline"]));
});

it("names the part that spent the time when the master gives no more", () => {
  const admission = evolve(RECEIVED, { type: "notRenewed", blame: "the master was down" });
  expect(decide(admission, CALM)).toEqual({
    type: "decline",
    reason: "the master was down, and its start deadline had passed",
  });
});
