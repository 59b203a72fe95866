import { expect, test } from "vitest";
import { idOf, isAfter, stepsOf } from "../../../services/api/own/places.ts";

test("a stream that the log began is resumed from the history, in the order of events", () => {
  const runs = {
    c: { finishedAt: 9.5 },
    a: { releasedAt: 1, finishedAt: 5.001 },
    b: { startedAt: 7 },
    d: { startedAt: 7 },
    queued: {},
  };
  const steps = stepsOf(
    Object.entries(runs).map(([minion, run]) => ({ minion, run })),
    undefined,
  );
  const resumed = steps.filter(({ place }) => !place || isAfter(place, idOf({ time: 5.001, sequence: 40 })));
  expect(resumed.map(({ updates }) => updates.map(({ minion }) => minion))).toEqual([
    ["queued"],
    ["b", "d"],
    ["c"],
  ]);
});

test("neither a reused sequence nor a clock that was set back hides an event", () => {
  const id = idOf({ time: 5, sequence: 40 });
  const places = [
    [5, 40],
    [6, 39],
    [4, 41],
  ].map(([time, sequence]) => ({ time, sequence }));
  expect(places.map((place) => isAfter(place, id))).toEqual([false, true, true]);
});
