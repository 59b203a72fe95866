import {
  type CarriedJob,
  type JobEvent,
  JobState,
  type LogEntry,
  mayResume,
  nextJid,
  RESUME_WINDOW_MS,
  type Shelf,
  TICKET_LIFE_MS,
  timeOfJid,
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
const HOLD_MS = TICKET_LIFE_MS + FORGET_MARGIN_MS;
/** With more, the master's memory and what it reads at its start would grow with the rate of jobs. */
export const MAX_CLOSED_JOBS = 2000;
export const JOBS_ON_A_SHELF = 250;
const SWEEP_EVERY_MS = 10_000;

/** The open jobs, and the closed ones that a retried publish or a resumed run may still refer to. */
export class JobTable {
  readonly open = new Set<TrackedJob>();
  /** In the log's order. */
  readonly #jobs = new Map<string, TrackedJob>();
  readonly #carried = new Set<TrackedJob>();
  /** Those that may be shelved, in the order of their closing, with the sequence of that. */
  readonly #closed = new Map<TrackedJob, number>();
  #shelves: Shelf[] = [];
  #sweptAt = 0;
  #lastJid = "0";
  #hasReserved = false;

  /** One that no job or step in the log has, and that this term has not given out. */
  reserveJid(now: number): string {
    const latest = timeOfJid(this.#lastJid);
    // With the clock set back, counting on from the log would repeat the tickets that an earlier term gave out.
    const from = !this.#hasReserved && latest > now ? latest + (now % 1000) : now;
    this.#hasReserved = true;
    this.#lastJid = nextJid("master", from, this.#lastJid);
    return this.#lastJid;
  }

  get(jid: string): TrackedJob | undefined {
    return this.#jobs.get(jid);
  }

  /** Where the log has the closed jobs that are no longer held, though their tickets may still come again. */
  get shelves(): readonly Shelf[] {
    return this.#shelves;
  }

  /** The reactor files that led to a job, earliest first, as far as the master still holds its causes. */
  chainOf(jid = ""): string[] | undefined {
    const cause = this.#jobs.get(jid)?.state.published.cause;
    if (cause?.kind === "step") return this.chainOf(cause.jid);
    return cause?.kind === "event" ? cause.chain : undefined;
  }

  /** Those that are an attempt at an earlier job. */
  get retries(): JobState[] {
    return Array.from(this.#jobs.values(), ({ state }) => state).filter(
      ({ published }) => published.retryOf !== undefined,
    );
  }

  /** Those that ride in the checkpoint, until they are forgotten. */
  get carried(): TrackedJob[] {
    return Array.from(this.#carried);
  }

  /** A starting master reads the log from here, for the jobs that the checkpoint doesn't hold. */
  get oldestUncarriedSequence(): number | undefined {
    for (const job of this.#jobs.values()) if (!this.#carried.has(job)) return job.state.sequence;
    return undefined;
  }

  /** Has the checkpoint carry each job published before that sequence that may yet go on, or that no shelf will take. */
  carryBefore(sequence: number): void {
    for (const job of this.#jobs.values()) {
      if (job.state.sequence >= sequence) return;
      if (!this.#closed.has(job) || this.#isAwaited(job) || isResumable(job)) this.#carried.add(job);
    }
  }

  snapshot(): CarriedJob[] {
    return Array.from(this.#carried, (job) => {
      const carried: Pick<CarriedJob, keyof TrackedJob> = { ...job, state: job.state.snapshot() };
      return carried;
    });
  }

  /** Comes before any `apply`. */
  restore(snapshot: readonly CarriedJob[], shelves: readonly Shelf[] = []): void {
    this.#shelves = [...shelves];
    for (const { lastJid } of shelves) this.noteJid(lastJid);
    for (const carried of snapshot.toSorted((a, b) => a.state.sequence - b.state.sequence)) {
      const job = { ...carried, state: JobState.restore(carried.state) };
      this.#add(job);
      this.#carried.add(job);
      if (!job.state.isClosed) this.open.add(job);
    }
  }

  #add(job: TrackedJob): void {
    const { jid } = job.state.published;
    this.#jobs.set(jid, job);
    this.noteJid(jid);
    for (const { child } of job.state.record?.values() ?? []) this.noteJid(child);
  }

  /** For a jid that the log holds in reserve. */
  noteJid(jid = "0"): void {
    if (jid > this.#lastJid) this.#lastJid = jid;
  }

  /** The job of a step that hasn't ended. Were it forgotten, a later master would publish it again. */
  #isAwaited({ state: { published } }: TrackedJob): boolean {
    if (published.cause?.kind !== "step") return false;
    const record = this.#jobs.get(published.cause.jid)?.state.record;
    return record !== undefined && !record.get(published.cause.key)?.sealedResult;
  }

  apply(entry: LogEntry<JobEvent>): TrackedJob | undefined {
    const { event, time } = entry;
    let job = this.#jobs.get(event.jid);
    if (job) job.state.apply(entry);
    else if (event.type === "published") {
      job = { state: new JobState({ ...entry, event }), lastStartAt: time, changedAt: time };
      this.#add(job);
    } else return undefined;
    if (event.type === "stepped") this.noteJid(event.child);
    if (event.type === "started") job.lastStartAt = time;
    if (this.open.has(job)) job.changedAt = time;
    if (job.state.isClosed) this.open.delete(job);
    else this.open.add(job);
    this.#closed.delete(job);
    if (job.state.isClosed) this.#closed.set(job, entry.sequence);
    return job;
  }

  /** Lets the surplus of closed jobs go, but none with an entry from that sequence on. */
  shelveBefore(sequence: number): void {
    while (this.#closed.size >= MAX_CLOSED_JOBS + JOBS_ON_A_SHELF) {
      const due: TrackedJob[] = [];
      for (const [job, lastSequence] of this.#closed) {
        if (lastSequence >= sequence) return;
        if (due.push(job) === JOBS_ON_A_SHELF) break;
      }
      for (const job of due) this.#closed.delete(job);
      // One that was open for long would stretch the shelf over much of the log.
      const shelved = due.filter(
        (job) =>
          job.changedAt - job.state.publishedAt < HOLD_MS && !this.#isAwaited(job) && !isResumable(job),
      );
      for (const job of shelved) this.#forget(job);
      if (shelved.length > 0) this.#shelves.push(shelfOf(shelved));
    }
  }

  forgetSettled(clock: LogClock): void {
    const now = clock.now();
    if (now - this.#sweptAt < SWEEP_EVERY_MS) return;
    this.#sweptAt = now;
    this.#shelves = this.#shelves.filter(({ changedAt }) => now - clock.toMonotonic(changedAt) < HOLD_MS);
    for (const job of this.#jobs.values()) {
      const quietMs = now - clock.toMonotonic(job.changedAt);
      if (this.open.has(job) || quietMs < HOLD_MS || this.#isAwaited(job)) continue;
      if (quietMs > RESUME_WINDOW_MS + FORGET_MARGIN_MS || !isResumable(job)) this.#forget(job);
    }
  }

  #forget(job: TrackedJob): void {
    this.#jobs.delete(job.state.published.jid);
    this.#carried.delete(job);
    this.#closed.delete(job);
  }
}

function shelfOf(jobs: readonly TrackedJob[]): Shelf {
  const jids = jobs.map(({ state }) => state.published.jid).sort();
  const sequences = jobs.map(({ state }) => state.sequence);
  return {
    firstJid: jids[0] ?? "",
    lastJid: jids.at(-1) ?? "",
    from: Math.min(...sequences),
    to: Math.max(...sequences),
    changedAt: Math.max(...jobs.map(({ changedAt }) => changedAt)),
  };
}

function isResumable({ state }: TrackedJob): boolean {
  return Array.from(state.runs.values()).some(mayResume);
}
