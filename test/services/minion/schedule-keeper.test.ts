import { mkdirSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { dutyPaths } from "../../../libs/config/index.ts";
import { Duties } from "../../../libs/duties/index.ts";
import { systemDisk } from "../../../libs/platform/index.ts";
import { dict } from "../../../libs/python/index.ts";
import { loadYaml } from "../../../libs/yaml/index.ts";
import { ScheduleKeeper } from "../../../services/minion/automation/schedule-keeper.ts";
import { scratchFolder, writeFiles } from "../../libs/states/tree.ts";

const HOUR = 3_600_000;

/** A minion with a hand-driven clock, whose runs are only noted, each with the hours since midnight of the first day. */
function minionWith(entries: string) {
  const rootDir = scratchFolder();
  const config = { id: "web", rootDir, configDir: rootDir, opts: dict({ root_dir: rootDir }) };
  const configure = (text) => writeFiles(rootDir, { minion: `schedule: {timezone: UTC, ${text}}` }, rootDir);
  configure(entries);
  mkdirSync(dutyPaths(rootDir).folder, { recursive: true });
  const origin = Date.UTC(2030, 2, 1);
  const timers = new Set();
  const events = [];
  let [now, stopping, keeper] = [origin, undefined, undefined];
  const clock = {
    wall: () => now,
    after(ms, action) {
      const timer = { at: now + ms, action, cancel: () => timers.delete(timer) };
      timers.add(timer);
      return timer;
    },
  };
  const scheduler = {
    run({ name }, onBegin) {
      events.push(`${name} ${(now - origin) / HOUR}`);
      return onBegin();
    },
    recordMissed: ({ name }, text) => events.push(`${name}: ${text.split(": the")[0]}`),
  };
  const disk = {
    ...systemDisk,
    sync: async () => undefined,
    replace: (path, content) => systemDisk.replace(path, content),
  };
  const update = (pillar) => keeper.update(new Duties("schedule", config, pillar), pillar);
  return {
    config,
    configure,
    update,
    start(pillar = dict()) {
      stopping = new AbortController();
      const parts = { config, clock, disk, host: { grains: dict }, log: console, signal: stopping.signal };
      keeper = new ScheduleKeeper(parts, scheduler);
      update(pillar ?? undefined);
    },
    stop: () => stopping.abort(),
    /** Gives what has happened since it was last called. */
    async until(hours) {
      for (;;) {
        const [first] = [...timers].sort((a, b) => a.at - b.at);
        if (!first || first.at > origin + hours * HOUR) break;
        timers.delete(first);
        now = first.at;
        first.action();
      }
      now = origin + hours * HOUR;
      await setImmediate();
      return events.splice(0);
    },
  };
}

async function restart(minion, from, to, pillar?) {
  const before = await minion.until(from);
  minion.stop();
  await minion.until(to);
  minion.start(pillar);
  return before;
}

test("an interval counts on through restarts, and only run_on_start runs at each", async () => {
  const minion = minionWith(
    "daily: {function: f, days: 1}, later: {function: f, days: 1, run_on_start: false}, each: {function: f, days: 9, run_on_start: true}",
  );
  minion.start();
  expect(await restart(minion, 1, 2)).toEqual(["daily 0", "each 0"]);
  expect((await minion.until(25)).sort()).toEqual(["daily 24", "each 2", "later 24"]);
});

test("a restart in the second of a run doesn't repeat it", async () => {
  const minion = minionWith("night: {function: f, when: 2am}");
  minion.start();
  expect(await restart(minion, 2, 2)).toEqual(["night 2"]);
  expect(await minion.until(3)).toEqual([]);
});

test("missed runs are reported once, and catch_up makes up for the last", async () => {
  const minion = minionWith(
    "night: {function: f, when: 2am}, keen: {function: f, when: 2am, catch_up: true}",
  );
  minion.start();
  await restart(minion, 1, 30);
  expect(await restart(minion, 31, 32)).toEqual([
    "night: 2 runs that were due from 2030-03-01 02:00:00 UTC to 2030-03-02 02:00:00 UTC were missed",
    "keen: The run that was due at 2030-03-01 02:00:00 UTC was missed",
    "keen 30",
  ]);
  expect(await minion.until(33)).toEqual([]);
});

test("a pillar's entry keeps its place while no master has given the pillar", async () => {
  const pillar = loadYaml("schedule: {night: {function: f, when: 2am}}");
  const minion = minionWith("");
  minion.start(pillar);
  await restart(minion, 1, 1, null);
  await minion.until(3);
  minion.update(pillar);
  expect(await minion.until(4)).toEqual([
    "night: The run that was due at 2030-03-01 02:00:00 UTC was missed",
  ]);
});

test("nothing is missed while an entry is switched off, and a job's edit lapses when the config changes", async () => {
  const minion = minionWith("night: {function: f, when: 2am}");
  const edit = (change) =>
    Duties.edit("schedule", minion.config, dict(), change).then(() => minion.update(dict()));
  minion.start();
  await edit((duties) => duties.turn("night", false));
  await minion.until(3);
  await edit((duties) => duties.turn("night", true));
  await edit((duties) => duties.define("night", loadYaml("{function: f, when: 4am}")));
  expect(await minion.until(5)).toEqual(["night 4"]);
  minion.configure("night: {function: f, when: 6am}");
  minion.update(dict());
  expect(await minion.until(29)).toEqual(["night 6"]);
});
