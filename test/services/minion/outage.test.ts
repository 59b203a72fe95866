import { utimesSync, writeFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { NoServiceError } from "../../../libs/bus/index.ts";
import { systemPlatform } from "../../../libs/platform/index.ts";
import { spreadFor } from "../../../services/master/serving/greetings.ts";
import { greetMaster } from "../../../services/minion/connection-work.ts";
import { SentEvents } from "../../../services/minion/store/sent-events.ts";
import { ScratchFolder } from "../../support/scratch-folder.ts";

/** A minion whose master gives these answers in turn. Its pauses end when the test says so. */
function minionWith(answers: unknown[], spreadMs = 0) {
  const pauses = [];
  const timer = { cancel() {}, unref: () => timer };
  const clock = {
    wall: () => 0,
    after(ms, end) {
      pauses.push({ ms, end });
      return timer;
    },
  };
  const uplink = {
    spreadMs,
    async ask() {
      const answer = answers.shift();
      if (answer === undefined) throw new NoServiceError("unavailable", "No master.");
      return answer;
    },
  };
  const platform = { ...systemPlatform, clock, random: { fraction: () => 1 } };
  const parts = {
    ...platform,
    uplink,
    masterClock: { thisMoment() {}, learn() {} },
    host: { grains: () => new Map(), refusedDuties() {}, site: { learn() {} } },
    log: { warn() {} },
    signal: new AbortController().signal,
  };
  const line = { isFirst: false, connection: { isClosed: () => false, info: { server_id: "new" } } };
  return { pauses, platform, uplink, parts, line };
}

test.each([
  [8, 250],
  [10_000, 30_000],
  [100_000, 60_000],
])("in a fleet of %i, a minion that finds no master asks again within %i ms", async (minions, ms) => {
  const greeting = { spreadMs: spreadFor(minions) };
  const { pauses, parts, line } = minionWith([greeting, undefined, greeting]);
  await greetMaster(parts, line, () => {});
  const greeted = greetMaster(parts, line, () => {});
  await setImmediate();
  expect(pauses.map((pause) => pause.ms)).toEqual([ms]);
  pauses[0].end();
  expect(await greeted).toBe(true);
});

test("in a large fleet, a return that the broker has lost is taken back only after the spread", async () => {
  const folder = new ScratchFolder();
  onTestFinished(() => folder.remove());
  const { pauses, platform, uplink, line } = minionWith([[false]], 30_000);
  const sent = new SentEvents(folder.path("sent"), { uplink, platform }, {});
  writeFileSync(folder.path("sent/20260101000000000001.return.old-7-abc"), "");
  const lost = [];
  const recalled = sent.recall(line, (path, name) => {
    platform.disk.remove(path);
    lost.push(name);
  });
  await setImmediate();
  expect([lost, pauses[0].ms]).toEqual([[], 30_000]);
  pauses[0].end();
  await recalled;
  expect(lost).toEqual(["20260101000000000001.return"]);
});

test("a sent event is kept for five minutes, and the folder is looked at only when one is due", () => {
  const folder = new ScratchFolder();
  onTestFinished(() => folder.remove());
  const { pauses, platform, uplink, line } = minionWith([]);
  const sent = new SentEvents(folder.path("sent"), { uplink: { ...uplink, line }, platform }, {});
  for (const seconds of [0, 200]) {
    folder.write("unsent", "");
    sent.take(folder.path("unsent"), `${seconds}.return`, line, { sequence: 1, digest: "abc" });
    utimesSync(sent.pathOf(`${seconds}.return`), seconds, seconds);
  }
  let now = 0;
  platform.clock.wall = () => now;
  const sweeps = [];
  for (const { ms, end } of pauses) {
    now += ms;
    end();
    sweeps.push([now, platform.disk.list(folder.path("sent")).length]);
  }
  expect(sweeps).toEqual([
    [300_000, 1],
    [500_000, 0],
  ]);
});
