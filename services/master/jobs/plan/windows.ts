import { isConnected, presenceEvidence, type Run } from "../../../../libs/protocol/index.ts";
import type { LostTime } from "../../stalls.ts";
import { barOf, type Circumstances, type Plan, type PlannedJob } from "./plan.ts";

/** The master closes a start window this long after the deadline that minions keep, so "never ran" is true. */
const WINDOW_MARGIN_MS = 500;
/** How far past its deadline a window is still renewed. An older minion remembers a job for just that long. */
const RENEWABLE_FOR_MS = 60_000;
const SHORTEST_RENEWAL_MS = 1000;
/** Well under what a master and a broker reach in a second, even on two shared cores. */
export const REACHED_PER_SECOND = 1000;

/** The `-t` of a job that names none, in seconds. It allows for the most minions that are released at once. */
export function defaultWindow(timeout: number, minions: number, batchSizes?: readonly number[]): number {
  const atOnce = Math.min(minions, batchSizes?.reduce((most, size) => Math.max(most, size)) ?? minions);
  return timeout + Math.max(Math.floor(atOnce / REACHED_PER_SECOND) - 1, 0);
}

/** A released run's time to start, on this term's clock. */
export interface StartWindow {
  readonly deadline: number;
  /** An earlier term set the deadline, on a clock that may differ from this one. */
  readonly isInherited: boolean;
  /** What the master or the broker has lost of it. */
  readonly lost: LostTime;
  /** The deadline that it is to get now, if any. */
  readonly owed: number | undefined;
}

export function windowOf(
  minion: string,
  run: Run,
  job: PlannedJob,
  circumstances: Circumstances,
): StartWindow {
  const { now, epoch, timeOf, lostSince } = circumstances;
  const { startBy = 0, releasedAt = 0, grant } = run;
  const timeoutMs = job.published.timeoutSeconds * 1000;
  const isInherited = grant?.epoch !== epoch;
  const openedAt = isInherited ? timeOf(grant?.loggedAt ?? releasedAt) : grant.at;
  const endsAt = openedAt + startBy - (grant?.at ?? releasedAt);
  // In doubt the earlier time holds, since an older minion may have run the job and forgotten it.
  const deadline = isInherited && !isInDoubt(run, circumstances) ? endsAt : Math.min(endsAt, startBy);
  const lost = lostSince(openedAt);
  const isRenewable =
    barOf(job, minion, circumstances) === undefined &&
    now < Math.min(deadline, timeOf(releasedAt) + timeoutMs) + RENEWABLE_FOR_MS;
  const isDue = isInherited
    ? now < deadline || (lost.ms > 0 && !isInDoubt(run, circumstances))
    : lost.ms > 0 && now >= deadline - timeoutMs / 2;
  const leftMs = Math.max(Math.max(deadline - now, 0) + lost.ms, SHORTEST_RENEWAL_MS);
  const owed = isRenewable && isDue ? now + Math.min(leftMs, timeoutMs) : undefined;
  return { deadline, isInherited, lost, owed };
}

/** The broker has restarted since the release, and may have lost what the minion said of the run. */
export function isInDoubt({ grant }: Run, { broker }: Circumstances): boolean {
  return grant !== undefined && grant.broker !== broker;
}

/** Gives whether it did. */
export function renewIfOwed(plan: Plan, minion: string, run: Run, { owed }: StartWindow): boolean {
  if (owed !== undefined) plan.renew(minion, run, owed);
  return owed !== undefined;
}

export function watchWindow(plan: Plan, minion: string, run: Run, job: PlannedJob): void {
  const { circumstances } = plan;
  const { leadingSince, reconnectGraceMs, presenceOf, timeOf } = circumstances;
  const window = windowOf(minion, run, job, circumstances);
  if (renewIfOwed(plan, minion, run, window)) return;
  const { timeoutSeconds } = job.published;
  // Whatever the clocks did between two terms, no earlier term's deadline outlasts this one's first `-t`.
  const endsAt = Math.max(window.isInherited ? 0 : window.deadline, leadingSince + timeoutSeconds * 1000);
  if (!plan.hasCome(endsAt + WINDOW_MARGIN_MS)) return;
  const presence = presenceOf(minion);
  const evidence = presenceEvidence(presence);
  const bar = barOf(job, minion, circumstances);
  if (isInDoubt(run, circumstances)) {
    if (!plan.hasCome(leadingSince + reconnectGraceMs)) return;
    const reason = `the broker restarted and may have lost its start, and the minion has not said whether it ran; ${evidence}`;
    plan.settle(minion, { outcome: "lost", reason });
    // An older reader takes `lost` only for a run that started, and would wait for ever without this.
    plan.settle(minion, { outcome: "no_response", reason });
  } else if (bar !== undefined) {
    const reason = `sent, but not started, and it won't start later: ${bar}`;
    plan.settle(minion, { outcome: "no_response", reason, final: true });
  } else if (!isConnected(presence) && timeOf(presence.since ?? 0) < timeOf(run.releasedAt ?? 0)) {
    plan.settle(minion, { outcome: "not_connected", reason: evidence, final: true });
  } else {
    const blame = blameFor(window, circumstances);
    const reason = `not acknowledged within ${timeoutSeconds} s, and it won't start later${blame ? `; ${blame}` : ""}; ${evidence}`;
    plan.settle(minion, { outcome: "no_response", reason, final: true });
  }
}

/** Names the part that spent the window, unless that was the minion. */
export function blameFor(window: StartWindow, { leadingSince }: Circumstances): string | undefined {
  const { lost, isInherited, deadline } = window;
  const seconds = Math.ceil(lost.ms / 1000);
  if (seconds > 0)
    return lost.part === "master"
      ? `the master stalled for ${seconds} s`
      : `the broker kept the master waiting for ${seconds} s`;
  return isInherited && deadline < leadingSince + SHORTEST_RENEWAL_MS
    ? "the master was down when that time ran out"
    : undefined;
}
