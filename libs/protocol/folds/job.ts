import type { Published } from "../events/job-events.ts";
import type { JobSnapshot, RunSnapshot } from "../events/job-snapshot.ts";
import type { LogEntry, LogEvent, MasterJobEvent, RunEvent, Scheduled } from "../events/log-entry.ts";
import type { RecordLine } from "../events/orchestration-events.ts";
import type { RunResult } from "../events/run-events.ts";
import { OUTCOMES, type Outcome } from "../outcome.ts";
import { MASTER_NAME } from "../requests/rights.ts";
import { applyStep, foldRecord, rosterOf } from "./orchestration.ts";
import { applyRelease, applyReturn, applyRunEvent, applyVerdict, type Run, WAITING } from "./run.ts";

export type JobEvent = MasterJobEvent | RunEvent;

const JOB_EVENT_TYPES = new Set([
  "published",
  "advanced",
  "cancelled",
  "stepped",
  "concluded",
  "started",
  "declined",
  "interrupted",
  "returned",
]);

export function isJobEntry(entry: LogEntry<LogEvent>): entry is LogEntry<JobEvent> {
  return JOB_EVENT_TYPES.has(entry.event.type);
}

/** The minions whose runs an entry may change, so that a store can load only those. */
export function minionsTouchedBy({ event, name }: LogEntry<JobEvent>): string[] {
  if (event.type === "published") return rosterOf(event);
  if (event.type === "stepped" || event.type === "concluded") return [MASTER_NAME];
  if (event.type === "cancelled") return [];
  if (event.type !== "advanced") return [name];
  return [...(event.release?.minions ?? []), ...event.verdicts.flatMap((verdict) => verdict.minions)];
}

/** The return that an entry holds, and whose it is. */
export function returnIn({
  event,
  name,
}: Pick<LogEntry, "event" | "name">): { minion: string; result: RunResult } | undefined {
  if (event.type === "concluded") return { minion: MASTER_NAME, result: event };
  return event.type === "returned" ? { minion: name, result: event } : undefined;
}

export type RunChange = (minion: string, run: Run, before: Run) => void;

/**
 * The outcome fold, which the master, the live CLI and the jobcache share. `runs` holds one job's roster,
 * or at least the part that the entry touches. A minion that isn't in it counts for nothing.
 */
export function foldRuns(runs: Map<string, Run>, entry: LogEntry<JobEvent>, onChange?: RunChange): void {
  const { event, time } = entry;
  const update = (minion: string, evolve: (run: Run) => Run): void => {
    const before = runs.get(minion);
    if (!before) return;
    const run = evolve(before);
    if (run === before) return;
    runs.set(minion, run);
    onChange?.(minion, run, before);
  };
  if (event.type === "cancelled") return;
  if (event.type === "stepped" || event.type === "concluded") {
    update(MASTER_NAME, (run) => {
      if (event.type === "stepped") return applyStep(run, event, time);
      return run.outcome === "running" ? applyReturn(run, event, time) : run;
    });
    return;
  }
  if (event.type !== "published" && event.type !== "advanced") {
    update(entry.name, (run) => applyRunEvent(run, event, time));
    return;
  }
  if (event.type === "published") {
    for (const minion of rosterOf(event)) if (!runs.has(minion)) runs.set(minion, WAITING);
    if (event.orchestration)
      update(MASTER_NAME, (run) => (run === WAITING ? { outcome: "running", startedAt: time } : run));
  }
  const { release, verdicts } = event;
  if (release)
    for (const minion of release.minions) update(minion, (run) => applyRelease(run, release, time));
  for (const verdict of verdicts) {
    for (const minion of verdict.minions) update(minion, (run) => applyVerdict(run, verdict, time));
  }
}

/** `Snapshot` if it has a place for each field of `Whole`. */
type Holding<Snapshot, Whole> = keyof Whole extends keyof Snapshot ? Snapshot : never;
type JobFields = Omit<JobState, "apply" | "snapshot" | "counts" | "isClosed">;

/** One job, folded in memory. */
export class JobState {
  readonly published: Published;
  readonly publishedAt: number;
  readonly sequence: number;
  readonly runs = new Map<string, Run>();
  readonly counts = Object.fromEntries(OUTCOMES.map((outcome) => [outcome, 0])) as Record<Outcome, number>;
  cancelledBy: string | undefined;
  isKilled: boolean | undefined;
  /** What an open orchestration has begun and ended, by key. */
  record: Map<string, RecordLine> | undefined;

  constructor(entry: LogEntry<Published>, onChange?: RunChange) {
    this.published = entry.event;
    this.publishedAt = entry.time;
    this.sequence = entry.sequence;
    this.counts.pending = new Set(rosterOf(entry.event)).size;
    if (entry.event.orchestration) this.record = new Map();
    this.apply(entry, onChange);
  }

  apply(entry: LogEntry<JobEvent>, onChange?: RunChange): void {
    if (entry.event.jid !== this.published.jid) return;
    if (entry.event.type === "cancelled") {
      this.cancelledBy ??= entry.event.user;
      if (entry.event.kill) this.isKilled = true;
    }
    if (entry.event.type === "stepped" && this.record) foldRecord(this.record, entry.event, entry.time);
    if (entry.event.type === "concluded") this.record = undefined;
    foldRuns(this.runs, entry, (minion, run, before) => {
      this.counts[before.outcome]--;
      this.counts[run.outcome]++;
      onChange?.(minion, run, before);
    });
  }

  snapshot(): Holding<JobSnapshot, JobFields> & Record<keyof JobFields, unknown> {
    const { published, publishedAt, sequence, cancelledBy, isKilled, record } = this;
    const runs: [string, Holding<RunSnapshot, Run>][] = Array.from(this.runs);
    return { published, publishedAt, sequence, runs, cancelledBy, isKilled, record };
  }

  static restore({ published, publishedAt, sequence, runs, record, ...rest }: JobSnapshot): JobState {
    const job = new JobState({ event: published, time: publishedAt, sequence, name: "" });
    for (const [minion, run] of runs) job.runs.set(minion, run);
    for (const outcome of OUTCOMES) job.counts[outcome] = 0;
    for (const { outcome } of job.runs.values()) job.counts[outcome]++;
    return Object.assign(job, rest, { record });
  }

  get isClosed(): boolean {
    return this.counts.pending + this.counts.queued + this.counts.running === 0;
  }
}

/** A scheduled run or a `brine-call`, told as the entries that a published job would have left. */
export function scheduledAsJob(
  entry: LogEntry<Scheduled>,
  jid: string,
): [LogEntry<Published>, LogEntry<RunEvent>] {
  const { event, name: minion } = entry;
  const { caller } = event;
  // The time is the minion's own claim, so it may not lie after the log's. A call is logged as soon as it ends.
  const startedAt = caller
    ? Math.max(entry.time - (event.durationMs ?? 0), 0)
    : Math.min(event.startedAt, entry.time);
  const published: Published = {
    type: "published",
    jid,
    ...(caller
      ? { user: `brine-call@${minion}`, sudoUser: caller.sudoUser, isLocal: true }
      : { user: `schedule@${minion}`, schedule: event.name }),
    calls: [event.call],
    sealedCalls: event.sealedCalls,
    target: { type: "list", expr: [minion] },
    roster: [minion],
    timeoutSeconds: 0,
    release: { minions: [minion], startBy: startedAt },
    verdicts: [],
  };
  const { retcode, success, killed, outputter, durationMs, value, sealed } = event;
  const ending: RunEvent = event.interrupted
    ? { type: "interrupted", jid }
    : { type: "returned", jid, retcode, success, killed, outputter, durationMs, value, sealed };
  return [
    { ...entry, time: startedAt, name: "", event: published },
    { ...entry, time: Math.min(startedAt + (durationMs ?? 0), entry.time), event: ending },
  ];
}
