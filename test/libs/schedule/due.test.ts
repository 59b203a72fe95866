import fc from "fast-check";
import { expect, test } from "vitest";
import { dict } from "../../../libs/python/index.ts";
import { minionRules, nextRunOf, nextStep, readEntry, readSchedule } from "../../../libs/schedule/index.ts";
import { loadYaml } from "../../../libs/yaml/index.ts";

const rules = minionRules(dict({ whens: dict({ tea: "4pm" }) }), dict());
const entryOf = (keys) =>
  readEntry("job", loadYaml(`{function: test.ping, ${keys}}`), dict({ timezone: "UTC" }), rules);
const at = (text) => Date.parse(`${text}Z`);
const shown = (time) => new Date(time).toISOString().slice(5, 19).replace(/:00$/, "");

/** The runs from a time on, for a host that wakes whenever it is told to. */
function runsOf(entry, from, count, host = "web") {
  const runs = [];
  for (let [cursor, now] = [from, from]; runs.length < count && now < from + 400 * 86_400_000; ) {
    const step = nextStep(entry, cursor, now, host);
    expect(step.missed).toBeUndefined();
    if (step.runs) runs.push(now);
    [cursor, now] = [step.cursor, step.waitUntil ?? now];
  }
  return runs;
}

// The first of March 2030 is a Friday.
test.for([
  ["minutes: 30, hours: 1", "03-01T13:30 03-01T15:00 03-01T16:30"],
  ["cron: '30 2 * * mon-fri'", "03-04T02:30 03-05T02:30 03-06T02:30"],
  ["cron: '0 13 * * * 15'", "03-01T13:00:15 03-02T13:00:15 03-03T13:00:15"],
  ["cron: '@daily', timezone: Asia/Kolkata", "03-01T18:30 03-02T18:30 03-03T18:30"],
  ["when: 5:00pm", "03-01T17:00 03-02T17:00 03-03T17:00"],
  ["when: [Monday 12am, 'Saturday, 12:15 PM']", "03-02T12:15 03-04T00:00 03-09T12:15"],
  ["when: tea", "03-01T16:00 03-02T16:00 03-03T16:00"],
  [
    "when: ['2030-03-05 09:00', '2020-01-01', 'March 7, 2030 at 9am', 2nd Apr 2030]",
    "03-05T09:00 03-07T09:00 04-02T00:00",
  ],
  ["once: '2030-03-05T09:00:00+02:00'", "03-05T07:00"],
  ["once: 2030-03-05 09:00:00", "03-05T09:00"],
  ["once: '05.03.2030 09h', once_fmt: '%d.%m.%Y %Hh'", "03-05T09:00"],
  ["hours: 4, range: {start: 10pm, end: 5am}", "03-02T00:00 03-02T04:00 03-03T00:00"],
  ["hours: 4, range: {start: 8am, end: 8pm, invert: true}", "03-01T20:00 03-02T00:00 03-02T04:00"],
  ["days: 1, skip_during_range: {start: Saturday, end: Monday}", "03-04T12:00 03-05T12:00 03-06T12:00"],
  [
    "when: 2pm, skip_during_range: {start: 1pm, end: 3pm}, run_after_skip_range: true",
    "03-01T15:00 03-02T15:00 03-03T15:00",
  ],
  ["days: 1, after: '2030-03-03', until: '2030-03-05'", "03-03T12:00 03-04T12:00"],
  ["hours: 6, until: 7am", "03-02T00:00 03-02T06:00 03-03T00:00"],
  [
    "when: 2pm, skip_explicit: [{time: '2030-03-02T14:00:00'}], run_explicit: [{time: '2030-03-02T19:00:00'}]",
    "03-01T14:00 03-02T19:00 03-03T14:00",
  ],
])("%s", ([keys, expected]) => {
  const [entry, from] = [entryOf(keys), at("2030-03-01T12:00")];
  const runs = runsOf(entry, from, 3);
  expect(runs.map(shown).join(" ")).toBe(expected);
  expect(nextRunOf(entry, from, "web")).toBe(runs[0]);
});

test.for(["cron: '30 2 * * *'", "when: 2:30am"])(
  "%s runs once on the days that the clocks change",
  (keys) => {
    const entry = entryOf(`${keys}, timezone: Europe/Berlin`);
    const from = (day) => runsOf(entry, at(`${day}T12:00`), 2).map(shown);
    expect(from("2030-03-30")).toEqual(["03-31T01:00", "04-01T00:30"]);
    expect(from("2030-10-26")).toEqual(["10-27T00:30", "10-28T01:30"]);
  },
);

test("a splay stays in its range, differs by host, and is the same after a restart", () => {
  const [entry, from] = [entryOf("cron: '0 * * * *', splay: {start: 100, end: 900}"), at("2030-03-01T12:30")];
  const runs = runsOf(entry, from, 20);
  expect(runs.filter((time) => time % 3_600_000 < 100_000 || time % 3_600_000 > 900_000)).toEqual([]);
  expect(runsOf(entry, from, 20)).toEqual(runs);
  expect(runsOf(entry, from, 20, "db")).not.toEqual(runs);
});

test("whenever a host is away, each due time is run or reported, and only once", () => {
  const entry = entryOf("cron: '*/10 * * * *', splay: 200");
  const gaps = fc.array(fc.oneof(fc.nat(90_000), fc.nat(5_000_000)), { maxLength: 20 });
  fc.assert(
    fc.property(gaps, (pauses) => {
      const from = at("2030-03-01T12:00");
      let [cursor, now, accounted] = [from, from, 0];
      const end = from + 200 * 600_000 + 300_000;
      for (const pause of [...pauses, end]) {
        now = Math.min(now + pause, end);
        for (let step = { cursor }; step.waitUntil === undefined; cursor = step.cursor) {
          step = nextStep(entry, cursor, now, "web");
          accounted += (step.runs ? 1 : 0) + (step.missed?.count ?? 0);
        }
      }
      expect(accounted).toBe(200);
    }),
    { seed: 1, numRuns: 10 },
  );
});

test("a step back of the clock repeats no time of day, and holds up no interval", () => {
  const [cursor, now] = [at("2030-03-01T14:00"), at("2030-03-01T13:00")];
  expect(nextStep(entryOf("when: 2pm"), cursor, now, "web").waitUntil).toBe(at("2030-03-02T14:00"));
  expect(nextStep(entryOf("minutes: 5"), cursor, now, "web").waitUntil).toBe(at("2030-03-01T13:05"));
});

test("the count of a long absence is cut short", () => {
  const now = at("2030-03-01T12:00");
  const { missed, cursor } = nextStep(entryOf("seconds: 1"), now - 365 * 86_400_000, now, "web");
  expect([missed, cursor]).toMatchObject([{ count: 1000, isCut: true }, now - 60_000]);
});

test.for([
  ["splay: 1", /exactly one of cron, when, once/],
  ["seconds: 5, cron: '* * * * *'", /exactly one of/],
  ["seconds: -1", /at least 10 ms/],
  ["cron: '61 * * * *'", /'cron' must be/],
  ["cron: '0 0 30 2 *'", /'cron' must be/],
  ["cron: '2030-03-01T12:00:00'", /'cron' must be/],
  ["when: 17:00", /'when' must be a time in quotes/],
  ["when: 13pm", /'when' must be/],
  ["when: '2030-02-30'", /'when' must be/],
  ["when: every other monday", /'when' must be/],
  ["once: 5pm", /full date/],
  ["once: x, once_fmt: '%j'", /may hold only %Y/],
  ["days: 1, timezone: Mars/Olympus", /'timezone' must be/],
  ["days: 1, range: {start: '2030-03-02', end: '2030-03-01'}", /must end after it starts/],
  ["days: 1, returner: mysql", /Brine lacks 'returner'/],
  ["days: 1, minuts: 3", /not valid: minuts/],
])("%s is refused by name, and the other entries stand", ([keys, problem]) => {
  const text = `{bad: {function: test.ping, ${keys}}, good: {function: test.ping, days: 1}, __mine_interval: {}, splay: 5}`;
  const { entries, refusals } = readSchedule(loadYaml(text), rules);
  expect(entries).toMatchObject([{ name: "good", splayMs: [0, 5000] }]);
  expect(refusals).toEqual([expect.stringMatching(problem)]);
  expect(refusals[0]).toContain('"bad"');
});
