import {
  type Batch,
  evidenceTime,
  isConnected,
  isUnsent,
  type MinionPresence,
  type Published,
  parseDaemonName,
  presenceEvidence,
  provablyNeverRan,
  type Run,
  type Step,
  type Verdict,
} from "../../../libs/protocol/index.ts";
import { WINDOW_MARGIN_MS } from "../term.ts";

interface PlannedJob {
  readonly published: Pick<Published, "timeoutSeconds" | "queueSeconds" | "batch">;
  readonly publishedAt: number;
  readonly runs: ReadonlyMap<string, Run>;
  readonly cancelledBy?: string | undefined;
}

export interface Circumstances {
  readonly now: number;
  /** When this master took the lead. */
  readonly leadingSince: number;
  readonly lastStartAt: number;
  readonly reconnectGraceMs: number;
  readonly lostGraceMs: number;
  presenceOf(minion: string): MinionPresence;
}

/**
 * Decides a job's next step, and when to look again if nothing else happens. It reads no clock and does no I/O,
 * so a master that starts from the log carries on where another stopped.
 */
export function planStep(
  job: PlannedJob,
  circumstances: Circumstances,
): { step: Step | undefined; wakeAt: number } {
  const plan = new Plan(circumstances);
  const unsent: string[] = [];
  for (const [minion, run] of job.runs) {
    if (isUnsent(run)) unsent.push(minion);
    else if (run.outcome === "pending") closeWindow(plan, minion, run, job);
    else if (run.outcome === "running") checkAlive(plan, minion, run);
  }
  if (unsent.length > 0) releaseOrSettle(plan, unsent, job);
  const { released, verdicts, wakeAt } = plan;
  const startBy = circumstances.now + job.published.timeoutSeconds * 1000;
  const release = released.length > 0 ? { minions: released, startBy } : undefined;
  return {
    step: release || verdicts.size > 0 ? { release, verdicts: Array.from(verdicts.values()) } : undefined,
    wakeAt,
  };
}

class Plan {
  readonly circumstances: Circumstances;
  readonly released: string[] = [];
  readonly verdicts = new Map<string, Verdict>();
  wakeAt = Number.POSITIVE_INFINITY;

  constructor(circumstances: Circumstances) {
    this.circumstances = circumstances;
  }

  /** If the time is still to come, the job is looked at again then. */
  hasCome(time: number): boolean {
    if (time <= this.circumstances.now) return true;
    this.wakeAt = Math.min(this.wakeAt, time);
    return false;
  }

  settle(minion: string, verdict: Omit<Verdict, "minions">): void {
    const key = `${verdict.outcome} ${verdict.instance} ${verdict.session} ${verdict.reason}`;
    const shared = this.verdicts.get(key);
    if (shared) shared.minions.push(minion);
    else this.verdicts.set(key, { ...verdict, minions: [minion] });
  }
}

function closeWindow(plan: Plan, minion: string, run: Run, job: PlannedJob): void {
  const { startBy = 0, releasedAt = 0 } = run;
  if (!plan.hasCome(startBy + WINDOW_MARGIN_MS)) return;
  const presence = plan.circumstances.presenceOf(minion);
  const evidence = presenceEvidence(presence);
  if (!isConnected(presence) && (presence.since ?? 0) < releasedAt) {
    plan.settle(minion, { outcome: "not_connected", reason: evidence });
    return;
  }
  const masterAway =
    plan.circumstances.leadingSince > startBy ? "; the master was down when that time ran out" : "";
  const reason = `not acknowledged within ${job.published.timeoutSeconds} s, and it won't start later${masterAway}; ${evidence}`;
  plan.settle(minion, { outcome: "no_response", reason });
}

function checkAlive(plan: Plan, minion: string, run: Run): void {
  const { presenceOf, leadingSince, lastStartAt, reconnectGraceMs } = plan.circumstances;
  const { connections, lastEnded } = presenceOf(minion);
  const instance = run.instances?.at(-1);
  if (connections.some(({ name }) => parseDaemonName(name)?.instance === instance)) return;
  const ended = lastEnded && parseDaemonName(lastEnded.name);
  const ending =
    ended && ended.instance === instance && ended.session >= (run.session ?? 0) ? lastEnded : undefined;
  // Without a recorded end to that very connection, the minion gets time to turn up again.
  const graceFrom = Math.max(ending?.at ?? lastStartAt, leadingSince);
  if ((!ending || ending.brokerGone) && !plan.hasCome(graceFrom + reconnectGraceMs)) return;
  const cause = ending
    ? `disconnected at ${evidenceTime(ending.at)} (${ending.reason})`
    : "its connection was gone";
  const reason = `started at ${evidenceTime(run.startedAt ?? 0)}, then ${cause}`;
  plan.settle(minion, { outcome: "lost", reason, instance, session: run.session });
}

function releaseOrSettle(plan: Plan, unsent: readonly string[], job: PlannedJob): void {
  const { batch, queueSeconds } = job.published;
  const { presenceOf, now, reconnectGraceMs } = plan.circumstances;
  const room = batch ? batchRoom(plan, job, batch) : { slots: unsent.length, stop: undefined };
  const stop = job.cancelledBy === undefined ? room.stop : `${job.cancelledBy} cancelled the job`;
  const queueUntil = queueSeconds === undefined ? undefined : job.publishedAt + queueSeconds * 1000;
  for (const minion of unsent) {
    const presence = presenceOf(minion);
    const hasSlot = plan.released.length < room.slots;
    if (stop !== undefined) plan.settle(minion, { outcome: "skipped", reason: `never sent: ${stop}` });
    else if (job.runs.get(minion)?.outcome === "queued" && queueUntil !== undefined) {
      // In a batch, one that came back in time may have to wait for a slot.
      const cameInTime =
        isConnected(presence) &&
        (presence.since ?? 0) <= queueUntil &&
        (batch !== undefined || now <= queueUntil);
      if (cameInTime && hasSlot) plan.released.push(minion);
      if (cameInTime || !plan.hasCome(queueUntil)) continue;
      const reason = `not sent by ${evidenceTime(queueUntil)}; ${presenceEvidence(presence)}`;
      plan.settle(minion, { outcome: "expired", reason });
    } else if (!hasSlot) continue;
    else if (isConnected(presence)) plan.released.push(minion);
    else if (queueUntil !== undefined && now < queueUntil) {
      plan.settle(minion, {
        outcome: "queued",
        reason: `${presenceEvidence(presence)}; queued until ${evidenceTime(queueUntil)}`,
      });
    } else if (presence.lastEnded?.brokerGone && now < presence.lastEnded.at + reconnectGraceMs) {
      // It is most likely reconnecting, so it gets the start window to do so.
      plan.released.push(minion);
    } else plan.settle(minion, { outcome: "not_connected", reason: presenceEvidence(presence) });
  }
}

/** Each stage of a ramp ends before the next begins; the last size is a window that slides. */
function batchRoom(plan: Plan, job: PlannedJob, batch: Batch): { slots: number; stop: string | undefined } {
  let [reached, inFlight, errors] = [0, 0, 0];
  for (const run of job.runs.values()) {
    if (run.startBy === undefined || provablyNeverRan(run.outcome)) continue;
    reached++;
    const endedAt =
      (run.finishedAt ?? Number.POSITIVE_INFINITY) +
      (run.outcome === "lost" ? plan.circumstances.lostGraceMs : 0);
    if (
      run.outcome === "failed" ||
      run.outcome === "killed" ||
      (run.outcome === "lost" && plan.hasCome(endedAt))
    )
      errors++;
    const isFree =
      run.outcome !== "lost" && batch.waitSeconds === 0
        ? run.finishedAt !== undefined
        : plan.hasCome(endedAt + batch.waitSeconds * 1000);
    if (!isFree) inFlight++;
  }
  if (batch.maxErrors !== undefined && errors >= Math.max(batch.maxErrors, 1)) {
    return {
      slots: 0,
      stop: `the error budget was spent (${errors} ${errors === 1 ? "minion" : "minions"} erred)`,
    };
  }
  let stageStart = 0;
  for (const [stage, size] of batch.sizes.entries()) {
    const isLast = stage === batch.sizes.length - 1;
    if (isLast || reached < stageStart + size) {
      const earlierStageBusy = reached === stageStart && inFlight > 0;
      return {
        slots: earlierStageBusy ? 0 : isLast ? size - inFlight : stageStart + size - reached,
        stop: undefined,
      };
    }
    stageStart += size;
  }
  return { slots: 0, stop: undefined };
}
