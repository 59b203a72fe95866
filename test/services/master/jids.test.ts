import { expect, it } from "vitest";
import { JobTable } from "../../../services/master/state/job-table.ts";

const LOGGED = "20300101000059999998";

function jidsOfTerm(now: number): string[] {
  const jobs = new JobTable();
  jobs.noteJid(LOGGED);
  return Array.from({ length: 50 }, (_, at) => jobs.reserveJid(now + at));
}

it("gives two terms different jids, though the clock is behind the log's last jid", () => {
  const setBack = Date.parse("2029-12-31T23:58:00Z");
  const [first, second] = [jidsOfTerm(setBack + 120.25), jidsOfTerm(setBack + 5731.5)];
  expect(new Set([...first, ...second]).size).toBe(100);
  expect(first[0]).toBe("20300101000100119250");
  expect(first).toEqual(first.toSorted());
});

it("takes the jid from a clock that is ahead", () => {
  expect(jidsOfTerm(Date.parse("2030-01-01T00:02:00Z"))[0]).toBe("20300101000200000000");
});
