import {
  activeInstance,
  type MinionPresence,
  parseDaemonName,
  type Run,
} from "../../../../libs/protocol/index.ts";
import { barOf, type Circumstances, type PlannedJob } from "./plan.ts";
import { isInDoubt, windowOf } from "./windows.ts";

/** What one process of a minion is sent about a run. */
export type Offer =
  | { type: "dispatch"; instance: string }
  /** `isRecipient`: no other process can have been sent the job, so its "never began" is true. */
  | { type: "inquiry"; instance: string; isRecipient: boolean };

/** A job that may still start is dispatched. Of one that the log may be wrong about, the minion is asked. */
export function offerOf(minion: string, job: PlannedJob, circumstances: Circumstances): Offer | undefined {
  const run = job.runs.get(minion);
  const presence = circumstances.presenceOf(minion);
  const instance = activeInstance(presence);
  if (run?.startBy === undefined || instance === undefined || run.interrupted) return undefined;
  const isPending = run.outcome === "pending";
  if (!isPending && run.outcome !== "running" && run.outcome !== "lost") return undefined;
  // Not even an inquiry goes out, since another host may hold the id by now.
  if (isPending && circumstances.withdrawalOf?.(job.published, minion) !== undefined) return undefined;
  const { deadline, isInherited, owed } = windowOf(minion, run, job, circumstances);
  // An older minion gives up on a job that reaches it late, so it is not sent what a stall has left of a window.
  if (isPending && owed !== undefined && (isInherited || run.grant?.renewal === 0)) return undefined;
  // A process whose `started` was stored but not acknowledged is still waiting to begin.
  const isRecipient = isPending
    ? mayReceive(instance, run, presence, circumstances)
    : run.instances?.at(-1) === instance;
  const isOpen = Math.min(deadline, run.startBy) > circumstances.now && !(isPending && isInherited);
  if (isRecipient && isOpen && barOf(job, minion, circumstances) === undefined)
    return { type: "dispatch", instance };
  return isInDoubt(run, circumstances) ? { type: "inquiry", instance, isRecipient } : undefined;
}

/** Whether the log shows that no other process with the minion's key can start the run, or has started it. */
function mayReceive(
  instance: string,
  run: Run,
  { lastEnded }: MinionPresence,
  circumstances: Circumstances,
): boolean {
  if (!lastEnded) return true;
  const endedSince = circumstances.timeOf(lastEnded.at) >= circumstances.timeOf(run.releasedAt ?? 0);
  const inDoubt = isInDoubt(run, circumstances);
  if (!lastEnded.brokerGone) return !(inDoubt && endedSince);
  // A broker that was given up for gone may only be frozen, and still deliver the dispatch that it holds.
  return !(inDoubt || endedSince) || parseDaemonName(lastEnded.name)?.instance === instance;
}
