import type { Release, Verdict } from "../events/job-events.ts";
import type { RunEvent } from "../events/log-entry.ts";
import type { RunResult } from "../events/run-events.ts";
import { hasReturned, isOpen, type Outcome } from "../outcome.ts";

/** What became of one job on one minion. Times are the log's, in milliseconds since 1970. */
export interface Run {
  readonly outcome: Outcome;
  readonly reason?: string;
  readonly retcode?: number;
  readonly releasedAt?: number;
  /** The start deadline, on the master's clock; absent until the job is released to this minion. */
  readonly startBy?: number;
  /** Who set that deadline. Only masters need it, so a store may leave it out. */
  readonly grant?: Grant;
  readonly startedAt?: number;
  readonly finishedAt?: number;
  readonly pid?: number;
  /** The minion processes that have spoken of this run; the last one holds it. */
  readonly instances?: readonly string[];
  readonly session?: number;
  /** Its host is rebooting, and has these seconds to be back. Only masters need it, so a store may leave it out. */
  readonly reboot?: { readonly at: number; readonly seconds: number };
  /** The process that held it died, so only a return can correct `lost`. */
  readonly interrupted?: boolean;
  /** It was given up as never run, and no later event counts. */
  readonly isFinal?: boolean;
  /** When an orchestration last moved on. Only followers need it, so a store may leave it out. */
  readonly steppedAt?: number;
}

/** The last release of a run. `broker` is that of the first, since a renewal removes no doubt about its start. */
type Grant = NonNullable<Release["by"]> & { readonly renewal: number; readonly loggedAt: number };

export const WAITING: Run = { outcome: "pending" };

/** Each function gives back the very same run when the event changes nothing, as a duplicate never does. */

export function applyRelease(run: Run, { startBy, by, renewal = 0 }: Release, time: number): Run {
  const grant = by && {
    epoch: by.epoch,
    at: by.at,
    broker: run.grant?.broker ?? by.broker,
    renewal,
    loggedAt: time,
  };
  if (isUnsent(run))
    return grant
      ? { outcome: "pending", releasedAt: time, startBy, grant }
      : { outcome: "pending", releasedAt: time, startBy };
  const isRenewed = (run.outcome === "pending" || isUnderWay(run)) && renewal > (run.grant?.renewal ?? 0);
  return isRenewed && grant ? { ...run, startBy, grant } : run;
}

export function isUnsent(run: Run): boolean {
  return run.startBy === undefined && (run.outcome === "pending" || run.outcome === "queued");
}

export function applyVerdict(run: Run, verdict: Verdict, time: number): Run {
  if (!verdictHolds(run, verdict)) return run;
  const { outcome, reason } = verdict;
  if (outcome === "queued") return { outcome, reason };
  return { ...run, outcome, reason, finishedAt: time, isFinal: verdict.final };
}

/** A minion's event may reach the log between the master's decision and its record of it. */
function verdictHolds(run: Run, verdict: Verdict): boolean {
  switch (verdict.outcome) {
    case "lost":
      // With no process named, it is about a start that the log may have lost, and that this reader may have seen.
      if (verdict.instance === undefined) return isOpen(run.outcome) && !isUnsent(run);
      return (
        run.outcome === "running" &&
        verdict.instance === run.instances?.at(-1) &&
        verdict.session === run.session
      );
    case "no_response":
    case "not_connected":
      return run.outcome === "pending";
    case "queued":
      return run.outcome === "pending" && isUnsent(run);
    default:
      return isUnsent(run);
  }
}

export function applyRunEvent(run: Run, event: RunEvent, time: number): Run {
  // The first return is final, and a minion has nothing to say of a job that was never released to it.
  if (run.startBy === undefined || run.isFinal || hasReturned(run.outcome)) return run;
  switch (event.type) {
    case "returned":
      return applyReturn(run, event, time);
    case "started":
      return applyReboot(applyStart(run, event, time), event, time);
    case "declined":
      return applyDecline(run, event, time);
    case "interrupted":
      if (run.interrupted || !(run.outcome === "pending" || isUnderWay(run))) return run;
      return {
        ...run,
        outcome: "lost",
        reason: "the minion restarted before the job returned; what the job started may have gone on",
        finishedAt: run.finishedAt ?? time,
        interrupted: true,
      };
  }
}

function isUnderWay(run: Run): boolean {
  return run.outcome === "running" || run.outcome === "lost";
}

export function outcomeOfResult({ killed, success, retcode }: RunResult): "succeeded" | "failed" | "killed" {
  if (killed !== undefined) return "killed";
  return success && retcode === 0 ? "succeeded" : "failed";
}

/** A return proves that the job ran, so it corrects any silence that isn't final. */
export function applyReturn(run: Run, event: RunResult, time: number): Run {
  const outcome = outcomeOfResult(event);
  const failure = event.retcode === 0 ? "the function reported a failure" : `retcode ${event.retcode}`;
  return {
    outcome,
    reason: event.killed ?? (outcome === "succeeded" ? undefined : failure),
    retcode: event.retcode,
    releasedAt: run.releasedAt,
    startBy: run.startBy,
    startedAt: run.startedAt ?? Math.max(run.releasedAt ?? 0, time - (event.durationMs ?? 0)),
    finishedAt: time,
    pid: run.pid,
  };
}

/** Each process that adopts the job adds one. The bound keeps a liar from growing the list. */
const MAX_INSTANCES = 32;

/** For this long a silent run can turn to `running` again, so the master watches it. Later only a return counts. */
export const RESUME_WINDOW_MS = 3_600_000;

export function mayResume(run: Run): boolean {
  return run.instances !== undefined && !run.isFinal && !run.interrupted;
}

function applyStart(run: Run, event: RunEvent & { type: "started" }, time: number): Run {
  const instances = run.instances ?? [];
  const { instance, session, pid } = event;
  if (run.interrupted || time - (run.finishedAt ?? time) > RESUME_WINDOW_MS) return run;
  const running = {
    outcome: "running",
    reason: undefined,
    finishedAt: undefined,
    session,
    pid: run.pid ?? pid,
    ...(run.reboot && { reboot: undefined }),
  } as const;
  if (instances.includes(instance)) {
    const resumed = isUnderWay(run) && instance === instances.at(-1) && session > (run.session ?? 0);
    if (resumed) return { ...run, ...running };
    // The first `started` comes before there is a process.
    return run.outcome === "running" && run.pid === undefined && pid !== undefined ? { ...run, pid } : run;
  }
  // Once the master has closed the window, the minion finds its deadline past and declines.
  const windowClosed = run.outcome !== "pending" && instances.length === 0;
  if (windowClosed || instances.length >= MAX_INSTANCES) return run;
  return { ...run, ...running, startedAt: run.startedAt ?? time, instances: [...instances, instance] };
}

const REBOOTING = "its host is rebooting";

function applyReboot(run: Run, event: RunEvent & { type: "started" }, time: number): Run {
  const { instance, session, rebootSeconds: seconds } = event;
  const holdsIt = run.outcome === "running" && instance === run.instances?.at(-1) && session === run.session;
  if (seconds === undefined || !holdsIt || run.reason === REBOOTING) return run;
  return { ...run, reason: REBOOTING, reboot: { at: time, seconds } };
}

function applyDecline(run: Run, event: RunEvent & { type: "declined" }, time: number): Run {
  const holdsIt = isUnderWay(run) && !run.interrupted && event.instance === run.instances?.at(-1);
  if (!holdsIt && (run.outcome !== "pending" || event.ifHeld)) return run;
  return {
    outcome: "no_response",
    reason: `the minion declined the job: ${event.reason}`,
    releasedAt: run.releasedAt,
    startBy: run.startBy,
    isFinal: event.final,
    finishedAt: time,
    instances: run.instances ?? [event.instance],
  };
}
