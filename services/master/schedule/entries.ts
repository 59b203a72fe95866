import type { MasterConfig } from "../../../libs/config/index.ts";
import { dict } from "../../../libs/python/index.ts";
import { readSchedule, type Schedule } from "../../../libs/schedule/index.ts";

/** Every master draws the same splay. */
export const SPLAY_SEED = "master";

const read = new WeakMap<MasterConfig, Schedule>();

export function scheduleOf(config: MasterConfig): Schedule {
  const schedule =
    read.get(config) ?? readSchedule(config.opts.get("schedule") ?? dict(), { shortestMs: 1000 });
  read.set(config, schedule);
  return schedule;
}
