import type { Verdict } from "../events/job-events.ts";
import type { RunEvent } from "../events/log-entry.ts";
import { hasReturned, type Outcome } from "./outcome.ts";

/** What became of one job on one minion. Times are the log's, in milliseconds since 1970. */
export interface Run {
  readonly outcome: Outcome;
  readonly reason?: string;
  readonly retcode?: number;
  readonly releasedAt?: number;
  /** The start deadline, on the master's clock; absent until the job is released to this minion. */
  readonly startBy?: number;
  readonly startedAt?: number;
  readonly finishedAt?: number;
  readonly pid?: number;
  /** The minion processes that have spoken of this run; the last one holds it. */
  readonly instances?: readonly string[];
  readonly session?: number;
  /** The process that held it died, so only a return can correct `lost`. */
  readonly interrupted?: boolean;
}

export const WAITING: Run = { outcome: "pending" };

/** Each function gives back the very same run when the event changes nothing, as a duplicate never does. */

export function applyRelease(run: Run, startBy: number, time: number): Run {
  if (!isUnsent(run)) return run;
  return { outcome: "pending", releasedAt: time, startBy };
}

export function isUnsent(run: Run): boolean {
  return run.startBy === undefined && (run.outcome === "pending" || run.outcome === "queued");
}

export function applyVerdict(run: Run, verdict: Verdict, time: number): Run {
  if (!verdictHolds(run, verdict)) return run;
  const { outcome, reason } = verdict;
  return outcome === "queued" ? { outcome, reason } : { ...run, outcome, reason, finishedAt: time };
}

/** A minion's event may reach the log between the master's decision and its record of it. */
function verdictHolds(run: Run, verdict: Verdict): boolean {
  switch (verdict.outcome) {
    case "lost":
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
  if (run.startBy === undefined || hasReturned(run.outcome)) return run;
  switch (event.type) {
    case "returned":
      return applyReturn(run, event, time);
    case "started":
      return applyStart(run, event, time);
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

/** A return proves that the job ran, so it corrects any silence. */
function applyReturn(run: Run, event: RunEvent & { type: "returned" }, time: number): Run {
  const succeeded = event.success && event.retcode === 0;
  const failure = event.retcode === 0 ? "the function reported a failure" : `retcode ${event.retcode}`;
  return {
    outcome: event.killed !== undefined ? "killed" : succeeded ? "succeeded" : "failed",
    reason: event.killed ?? (succeeded ? undefined : failure),
    retcode: event.retcode,
    releasedAt: run.releasedAt,
    startBy: run.startBy,
    startedAt: run.startedAt ?? Math.max(run.releasedAt ?? 0, time - (event.durationMs ?? 0)),
    finishedAt: time,
    pid: run.pid,
  };
}

/** Only processes that share a copied key make more than one; the bound keeps a liar from growing the list. */
const MAX_INSTANCES = 4;

/** For this long a silent run can turn to `running` again, so the master watches it. Later only a return counts. */
export const RESUME_WINDOW_MS = 3_600_000;

export function mayResume(run: Run): boolean {
  return run.instances !== undefined && !run.interrupted;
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
  return { ...run, ...running, startedAt: time, instances: [...instances, instance] };
}

function applyDecline(run: Run, event: RunEvent & { type: "declined" }, time: number): Run {
  const holdsIt = isUnderWay(run) && !run.interrupted && event.instance === run.instances?.at(-1);
  if (run.outcome !== "pending" && !holdsIt) return run;
  return {
    outcome: "no_response",
    reason: `the minion declined the job: ${event.reason}`,
    releasedAt: run.releasedAt,
    startBy: run.startBy,
    finishedAt: time,
    instances: run.instances ?? [event.instance],
  };
}
