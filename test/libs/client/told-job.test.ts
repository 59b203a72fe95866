import { expect, it } from "vitest";
import { ToldJob } from "../../../libs/client/told-job.ts";

const jid = "20260101000000000000";
const release = { minions: ["a", "b"], startBy: 9000 };
const published = ["", { type: "published", roster: ["a", "b"], release, verdicts: [] }];
const started = (minion, session = 1) => [minion, { type: "started", instance: "i", session }];
const returned = (minion) => [minion, { type: "returned", retcode: 0, success: true, value: minion }];
const verdict = (outcome, minion, more = {}) => [
  "",
  { type: "advanced", verdicts: [{ outcome, reason: "", minions: [minion], ...more }] },
];
const lost = (minion, session = 1) => verdict("lost", minion, { instance: "i", session });

function follower() {
  const heard = [];
  const told = new ToldJob(jid, (updates) => {
    for (const { minion, run, result } of updates) heard.push(`${minion} ${run.outcome}${result ? "!" : ""}`);
  });
  /** Folds a log from its start, and gives what was news. */
  const read = (events, firstTime = 1) => {
    told.startOver();
    for (const [at, [name, event]] of events.entries())
      told.apply({ sequence: at + 1, time: firstTime + at, name, event: { ...event, jid } });
    told.settle();
    return heard.splice(0);
  };
  return { told, heard, read };
}

it("tells the same changes wherever the fold starts over", () => {
  const log = [
    published,
    started("a"),
    lost("a"),
    started("a", 2),
    started("b"),
    returned("b"),
    lost("a", 2),
    returned("a"),
  ];
  const whole = follower().read(log);
  expect(whole).toHaveLength(9);
  for (let cut = 0; cut <= log.length; cut++) {
    const { read } = follower();
    expect([...read(log.slice(0, cut)), ...read(log)]).toEqual(whole);
  }
});

it("repeats nothing when a lost tail is written again, and closes on the log's new story", () => {
  const { told, read } = follower();
  read([published, started("a"), started("b"), returned("b")]);
  expect(read([published, returned("b"), verdict("no_response", "a")], 100)).toEqual(["a no_response"]);
  expect(told.job).toMatchObject({ isClosed: true, counts: { succeeded: 1, no_response: 1, running: 0 } });
});

it("tells a verdict that is new although its time is not", () => {
  const { read } = follower();
  read([published, started("a"), returned("b")], 100);
  expect(read([published, started("a"), lost("a")], 1)).toEqual(["a lost"]);
});

it("takes from history only what lies beyond, and then doesn't repeat that from the log", () => {
  const { told, heard, read } = follower();
  read([published, started("a")]);
  const runs = [
    { minion: "a", outcome: "pending", startBy: 9000 },
    { minion: "b", outcome: "succeeded", retcode: 0, result: { value: "b", success: true } },
  ];
  told.adopt({ jid, runs });
  expect(heard.splice(0)).toEqual(["b succeeded!"]);
  expect(read([published, started("a"), started("b"), returned("b"), returned("a")])).toEqual([
    "a succeeded!",
  ]);
});

it("tells what follows a new start of the fold, though the log's clock has stepped back", () => {
  const { told, heard, read } = follower();
  const events = [published, started("a"), returned("b")];
  read(events, 1000);
  expect(read(events, 1000)).toEqual([]);
  const [name, event] = lost("a");
  told.apply({ sequence: 4, time: 5, name, event: { ...event, jid } });
  expect(heard).toEqual(["a lost"]);
});
