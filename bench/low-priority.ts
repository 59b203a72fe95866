import { readdirSync } from "node:fs";
import { constants } from "node:os";
import { basename, join } from "node:path";
import { renice } from "../infra/sandbox/priority.ts";
import type { BrineFleet } from "./brine-fleet.ts";

const { PRIORITY_LOW, PRIORITY_NORMAL } = constants.priority;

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
