import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { setPriority } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { SerialQueue } from "../../libs/async/index.ts";

/** Linux lets only root change sessions' priorities more often. */
const SESSION_PAUSE_MS = 110;
const sessionChanges = new SerialQueue();

/** For a process that has a session of its own. Only root may raise a priority. */
export async function renice(pid: number, priority: number): Promise<void> {
  for (const thread of readdirSync(`/proc/${pid}/task`)) setPriority(Number(thread), priority);
  // Where Linux shares the processor by session first, a thread's priority counts only within its own.
  const session = `/proc/${pid}/autogroup`;
  if (!existsSync(session)) return;
  await sessionChanges.run(async () => {
    await sleep(SESSION_PAUSE_MS);
    writeFileSync(session, String(priority));
  });
}
