import { pause } from "../../../libs/platform/index.ts";
import type { Parts } from "../jobs/parts.ts";
import type { OwnRun, Scheduler } from "../jobs/scheduler.ts";

const UPDATE: OwnRun = {
  name: "mine_interval",
  call: { fun: "mine.update", args: [], kwargs: new Map() },
  maxRunning: 1,
  isRecorded: false,
};
/** Of the interval, so that a fleet doesn't act as one. */
const SPLAY_SHARE = 1 / 20;

/** Resolves after the first update. The others follow at each `mine_interval`, until the minion stops. */
export async function keepMineUpdated(
  { config, host, clock, random, signal }: Parts,
  scheduler: Scheduler,
): Promise<void> {
  const everyMs = config.settings.mine_interval * 60_000;
  async function repeat(): Promise<void> {
    for (let due = clock.monotonic() + everyMs; ; due = Math.max(due + everyMs, clock.monotonic())) {
      await pause(clock, due + random.fraction() * everyMs * SPLAY_SHARE - clock.monotonic(), signal);
      if (signal.aborted) return;
      void scheduler.run(UPDATE);
    }
  }
  // Most minions have nothing for the mine, and this spares a starting fleet two requests each.
  const isNeeded =
    config.opts.has("mine_functions") ||
    (await host.pillar().then(
      (pillar) => pillar.has("mine_functions"),
      () => true,
    ));
  if (isNeeded) await scheduler.run(UPDATE);
  void repeat();
}
