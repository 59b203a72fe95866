import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { nameIn } from "../../../libs/protocol/index.ts";
import { loadYaml } from "../../../libs/yaml/index.ts";
import { listSchedule } from "../../../services/master/runners/schedule.ts";
import { MasterSchedule } from "../../../services/master/schedule/master-schedule.ts";
import { FleetState } from "../../../services/master/state/fleet-state.ts";

/** Masters with a hand-driven clock, over a log that knows only compare-and-set. Each reads it at its start and its own writes. */
function fleet() {
  const config = {
    opts: loadYaml("schedule: {hourly: {function: manage.up, cron: '0 * * * *', timezone: UTC}}"),
  };
  const log = [];
  const runs = [];
  let now = 0;
  function master(epoch, ending = Promise.resolve({ failed: false })) {
    const state = new FleetState();
    for (const entry of log) state.apply(entry);
    async function replaceFact(subject, event, after) {
      if (after !== log.length) throw new Error("wrong last sequence");
      log.push({ name: nameIn(subject), event, sequence: log.length + 1, time: now });
      state.apply(log.at(-1));
    }
    const term = {
      ...{ epoch, state, writer: { replaceFact }, now: () => now, log: { warn() {} } },
      ...{ config: { lastGood: config, current: () => config }, signal: new AbortController().signal },
    };
    const schedule = new MasterSchedule(term, () => {
      runs.push(epoch);
      return ending;
    });
    return {
      async at(time) {
        now = Date.parse(`2030-03-01T${time}Z`);
        await schedule.advance();
        await setImmediate();
      },
      status: async () => Object.fromEntries((await listSchedule({}, term)).value.get("hourly")),
    };
  }
  return { master, runs };
}

test("of two masters that both believe they lead, one runs the entry", async () => {
  const { master, runs } = fleet();
  const first = master("first");
  await first.at("00:30");
  const second = master("second");
  await Promise.all([second.at("01:00"), first.at("01:00")]);
  await first.at("01:00:01");
  expect(runs).toEqual(["second"]);
  expect(await second.status()).toMatchObject({ outcome: "succeeded", next_run: "2030-03-01T02:00:00" });
});

test("the next master repeats no run, and shows what was interrupted and missed", async () => {
  const { master, runs } = fleet();
  const first = master("first", new Promise(() => undefined));
  await first.at("00:30");
  await first.at("01:00");
  expect((await first.status()).outcome).toBe("running");
  await master("second").at("01:00:05");
  const third = master("third");
  await third.at("03:30");
  expect(runs).toEqual(["first"]);
  expect(await third.status()).toMatchObject({
    outcome: "interrupted",
    last_missed: "2 runs that were due from 2030-03-01 02:00:00 UTC to 2030-03-01 03:00:00 UTC were missed",
  });
});
