import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { constants, setPriority } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { BrineFleet } from "./brine-fleet.ts";

const { PRIORITY_LOW, PRIORITY_NORMAL } = constants.priority;
/** Linux lets only root change sessions' priorities more often. */
const SESSION_PAUSE_MS = 110;

/** For a process that has a session of its own. Only root may raise a priority. */
async function renice(pid: number, priority: number): Promise<void> {
  for (const thread of readdirSync(`/proc/${pid}/task`)) setPriority(Number(thread), priority);
  // Where Linux shares the processor by session first, a thread's priority counts only within its own.
  const session = `/proc/${pid}/autogroup`;
  if (!existsSync(session)) return;
  await sleep(SESSION_PAUSE_MS);
  writeFileSync(session, String(priority));
}

/** Real minions have hosts of their own, and take no time from the master's. A low priority comes closest to that. */
export async function withSimulatorsAtLowPriority(
  fleet: BrineFleet,
  work: () => Promise<void>,
): Promise<void> {
  const names = readdirSync(join(fleet.dir, "run"))
    .filter((file) => /^simulator.*\.pid$/.test(file))
    .map((file) => basename(file, ".pid"));
  for (const name of names) await renice(fleet.pid(name), PRIORITY_LOW);
  await work();
  for (const name of names)
    await renice(fleet.pid(name), PRIORITY_NORMAL).catch(async () => {
      // Only root may raise a priority, and the next row needs it back.
      await fleet.dev("stop", name);
      await fleet.dev("start", name);
    });
}
