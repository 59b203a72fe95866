import {
  type JobEvent,
  JobState,
  type LogEntry,
  mayResume,
  RESUME_WINDOW_MS,
  TICKET_LIFE_MS,
} from "../../../libs/protocol/index.ts";
import type { LogClock } from "./log-clock.ts";

export interface TrackedJob {
  readonly state: JobState;
  /** When a minion last said that it runs the job. */
  lastStartAt: number;
  /** When it last changed while open. */
  changedAt: number;
}

const FORGET_MARGIN_MS = 60_000;
const SWEEP_EVERY_MS = 10_000;

/** The open jobs, and the closed ones that a retried publish or a resumed run may still refer to. */
export class JobTable {
  readonly open = new Set<TrackedJob>();
  /** In the log's order. */
  readonly #jobs = new Map<string, TrackedJob>();
  #sweptAt = 0;
  lastJid = "0";

  get(jid: string): TrackedJob | undefined {
    return this.#jobs.get(jid);
  }

  /** Those that are an attempt at an earlier job. */
  get retries(): JobState[] {
    return Array.from(this.#jobs.values(), ({ state }) => state).filter(
      ({ published }) => published.retryOf !== undefined,
    );
  }

  /** The sequence of the oldest job that still matters. */
  get oldestSequence(): number | undefined {
    return this.#jobs.values().next().value?.state.sequence;
  }

  apply(entry: LogEntry<JobEvent>): TrackedJob | undefined {
    const { event, time } = entry;
    let job = this.#jobs.get(event.jid);
    if (job) job.state.apply(entry);
    else if (event.type === "published") {
      job = { state: new JobState({ ...entry, event }), lastStartAt: time, changedAt: time };
      this.#jobs.set(event.jid, job);
      if (event.jid > this.lastJid) this.lastJid = event.jid;
    } else return undefined;
    if (event.type === "started") job.lastStartAt = time;
    if (this.open.has(job)) job.changedAt = time;
    if (job.state.isClosed) this.open.delete(job);
    else this.open.add(job);
    return job;
  }

  forgetSettled(clock: LogClock): void {
    const now = clock.now();
    if (now - this.#sweptAt < SWEEP_EVERY_MS) return;
    this.#sweptAt = now;
    for (const [jid, job] of this.#jobs) {
      const quietMs = now - clock.toMonotonic(job.changedAt) - FORGET_MARGIN_MS;
      if (this.open.has(job) || quietMs < TICKET_LIFE_MS) continue;
      if (quietMs > RESUME_WINDOW_MS || !Array.from(job.state.runs.values()).some(mayResume))
        this.#jobs.delete(jid);
    }
  }
}
