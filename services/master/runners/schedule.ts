import { type Dict, dict } from "../../../libs/python/index.ts";
import { type Finding, some } from "./finding.ts";
import type { Answer, AnswerContext } from "./runner.ts";

export const listSchedule: Answer<"schedule.list"> = async (_, { config, state, epoch, now }) => {
  const { describeMissed, formatTime, nextRunOf, timingOf } = await import("../../../libs/schedule/index.ts");
  const { SPLAY_SEED, scheduleOf } = await import("../schedule/entries.ts");
  const { entries, refusals } = scheduleOf(config.current());
  const value: Dict = new Map();
  for (const entry of entries) {
    const { timing, cursor = 0, lastRun, lastMissed } = state.schedule.get(entry.name)?.record ?? {};
    const shown = (time: number | undefined) =>
      time === undefined ? null : formatTime(time, entry.timetable.zone);
    const from = timing === timingOf(entry) ? cursor : now();
    const status = dict({
      function: entry.call.fun,
      enabled: entry.isEnabled,
      next_run: shown(entry.isEnabled ? nextRunOf(entry, from, SPLAY_SEED) : undefined),
      last_run: shown(lastRun?.startedAt),
      outcome: lastRun && (lastRun.outcome ?? (lastRun.epoch === epoch ? "running" : "interrupted")),
      error: lastRun?.error,
      last_missed: lastMissed && describeMissed(lastMissed),
    });
    value.set(entry.name, status);
  }
  return { value, warnings: refusals };
};

export async function checkSchedules({ config, state }: AnswerContext): Promise<Finding> {
  const { lastGood } = config;
  const own = lastGood.opts.has("schedule")
    ? (await import("../schedule/entries.ts")).scheduleOf(lastGood).refusals
    : [];
  const refusals = [
    ...own.map((refusal) => `the master: ${refusal}`),
    ...state.sortedMinions.flatMap(({ id, refusedDuties = [] }) =>
      refusedDuties.map((refusal) => `${id}: ${refusal}`),
    ),
  ];
  if (refusals.length === 0) return { detail: "no schedule or beacon is refused" };
  return {
    detail: some(refusals),
    remedy: "Correct those in the config or the pillar. For a minion, then run schedule.reload on it.",
  };
}
