import type { MinionConfig } from "../../../libs/config/index.ts";
import type { Logger } from "../../../libs/logging/index.ts";
import type { Uplink } from "../link/uplink.ts";
import { JobFolder, type JobRecord, type Keeper } from "../store/job-folder.ts";
import type { ActiveJob } from "./active-job.ts";
import type { SharedRuns } from "./shared-runs.ts";

/** What running a job takes from the daemon around it. */
export interface Daemon {
  readonly config: MinionConfig;
  readonly uplink: Uplink;
  readonly log: Logger;
  /** Fires when the minion is told to stop. */
  readonly signal: AbortSignal;
  /** Only simulated minions have it. */
  readonly sharedRuns?: SharedRuns | undefined;
}

/** Makes the job's folder, which lasts until the job is released. Gives `undefined` if the disk refuses. */
export function makeFolder(job: ActiveJob, path: string | undefined): JobFolder | undefined {
  const folder = path === undefined ? undefined : new JobFolder(path);
  if (!folder?.make()) return undefined;
  job.onRelease(() => folder.remove());
  return folder;
}

/** Records what holds the job from now on. Gives whether a later daemon could adopt it. */
export function entrust(job: ActiveJob, folder: JobFolder, holder: JobRecord["holder"]): boolean {
  const { jid, calls, user, target, jobTimeoutSeconds, schedule } = job.order;
  const order = { jid, calls, user, target, jobTimeoutSeconds, schedule };
  if (!folder.writeRecord(order, job.elapsedMs, holder)) return false;
  job.folder = folder;
  return true;
}

export function entrustToKeeper(job: ActiveJob, folder: JobFolder, type: Keeper["type"], pid: number): void {
  const birth = folder.birthOf(pid);
  if (birth !== undefined) entrust(job, folder, { type, pid, birth });
}

/** For work that a stopping daemon leaves to the next. */
export function leaveToNextDaemon(): Promise<never> {
  return new Promise(() => undefined);
}
