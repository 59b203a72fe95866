import { basename } from "node:path";
import { pause } from "../../../libs/platform/index.ts";
import type { Departure } from "../../../libs/protocol/index.ts";
import type { Unfinished } from "../store/journal.ts";
import type { AdoptedJob } from "./adopted-job.ts";
import type { DispatchedJobs } from "./dispatched-jobs.ts";
import { reportInterrupted } from "./last-word.ts";
import type { Parts } from "./parts.ts";

/** What becomes of running jobs between one daemon and the next. */

/** The command that told the host to go down is about to end by itself. */
const LAST_MOMENT_MS = 200;

/** Adopts the jobs that the last daemon left unfinished, and reports those that died with it. */
export async function takeOver(parts: Parts, jobs: DispatchedJobs): Promise<void> {
  const { journal, spool, log } = parts;
  const unreturned = journal.unfinished().filter(({ jid }) => {
    const hasReturned = spool.holdsReturnOf(jid);
    if (hasReturned) journal.end(jid, { outcome: "ended" })();
    return !hasReturned;
  });
  const adopted = await adopt(parts, unreturned);
  for (const each of adopted) jobs.adopt(each);
  for (const { jid, event } of unreturned)
    if (!adopted.some(({ job }) => job.jid === jid)) void reportInterrupted(parts, jid, event);
  if (adopted.length > 0) log.info(`Adopted from the last process: ${adopted.map(({ job }) => job.jid)}.`);
}

/** Takes over the jobs that have left a record, and clears away all other folders. */
async function adopt(parts: Parts, unreturned: readonly Unfinished[]): Promise<AdoptedJob[]> {
  const paths = parts.workshop.jobFolders();
  if (paths.length === 0) return [];
  const { AdoptedJob } = await import("./adopted-job.ts");
  const events = new Map(unreturned.map(({ jid, event }) => [jid, event]));
  return paths.flatMap((path) => AdoptedJob.from(parts, path, events.get(basename(path))) ?? []);
}

/** No job outlives its host, so it is ended while its return can still be sent. */
export async function endJobsWithHost({ workshop, clock }: Parts, why: Departure): Promise<void> {
  if (why === "stop") return;
  await pause(clock, LAST_MOMENT_MS);
  workshop.terminateKept(`its host was ${why === "reboot" ? "rebooting" : "shutting down"}`);
}
