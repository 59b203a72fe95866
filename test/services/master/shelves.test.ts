import { expect, it } from "vitest";
import { decodeEvent, encode, nextJid, subjects } from "../../../libs/protocol/index.ts";
import { JOBS_ON_A_SHELF, JobTable, MAX_CLOSED_JOBS } from "../../../services/master/state/job-table.ts";

const jidOf = (number: number) => nextJid("master", 1e12 + number);
const ENDLESS = Number.POSITIVE_INFINITY;

/** Job N is published at sequence 2N + 1, and answered at the next unless it is to stay open. */
function tableOf(count: number, staysOpen = -1) {
  const jobs = new JobTable();
  for (let number = 0; number < count; number++) {
    const jid = jidOf(number);
    const release = { minions: ["a"], startBy: 9 };
    const event = { type: "published", jid, roster: ["a"], release, verdicts: [] };
    jobs.apply({ sequence: 2 * number + 1, time: number, name: "", event });
    const returned = { type: "returned", jid, retcode: 0, success: true };
    if (number !== staysOpen)
      jobs.apply({ sequence: 2 * number + 2, time: number, name: "a", event: returned });
  }
  return jobs;
}

it("holds only so many closed jobs, and knows where each of the others is, after a restart too", () => {
  const count = 3 * MAX_CLOSED_JOBS;
  const jobs = tableOf(count, 7);
  jobs.shelveBefore(ENDLESS);
  const checkpoint = { type: "checkpoint", asOf: 1, jobsFrom: 1, presence: [], shelves: jobs.shelves };
  const restored = new JobTable();
  restored.restore([], decodeEvent(subjects.checkpoint, encode(checkpoint)).event.shelves);
  const gone = Array.from({ length: count }, (_, number) => number).filter((each) => !jobs.get(jidOf(each)));
  expect(count - gone.length).toBeLessThanOrEqual(MAX_CLOSED_JOBS + JOBS_ON_A_SHELF);
  expect(gone).not.toContain(7);
  const isShelved = (number: number) =>
    restored.shelves.some(
      ({ firstJid, lastJid, from, to }) =>
        firstJid <= jidOf(number) &&
        jidOf(number) <= lastJid &&
        from <= 2 * number + 1 &&
        2 * number + 1 <= to,
    );
  expect(gone.filter((number) => !isShelved(number))).toEqual([]);
});

it("keeps the jobs whose returns a reactor has yet to read", () => {
  const jobs = tableOf(2 * MAX_CLOSED_JOBS);
  jobs.shelveBefore(2 * 600 + 2);
  expect([jobs.get(jidOf(0)), jobs.get(jidOf(600))?.state.isClosed]).toEqual([undefined, true]);
});

it("drops a shelf once no ticket of it can come again", () => {
  const jobs = tableOf(MAX_CLOSED_JOBS + JOBS_ON_A_SHELF);
  jobs.shelveBefore(ENDLESS);
  const shelvesAt = (now: number) => {
    jobs.forgetSettled({ now: () => now, toMonotonic: (time) => time });
    return jobs.shelves.length;
  };
  expect([shelvesAt(110_000), shelvesAt(130_000)]).toEqual([1, 0]);
});
