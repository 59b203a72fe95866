import type { Cursor, StoredMessage } from "../../../libs/bus/index.ts";
import { isJobEntry, type LogEntry, type Overflow } from "../../../libs/protocol/index.ts";
import type { JobTable, TrackedJob } from "./job-table.ts";

type Content = Pick<StoredMessage, "subject" | "payload">;

/** Where the entries that changed one job are in the log, in its order. */
export class JobTrail {
  readonly cursors: Cursor[] = [];
  /** Called after each new entry. */
  readonly watchers = new Set<() => void>();
  /** The sequences that its heads name as their parts, and on whose word. */
  #parts: Map<number, string> | undefined;

  add(cursor: Cursor, name: string, overflow: Overflow | undefined): void {
    this.cursors.push(cursor);
    for (const part of overflow?.sequences ?? []) {
      this.#parts ??= new Map();
      if (!this.#parts.has(part)) this.#parts.set(part, name);
    }
    for (const watcher of this.watchers) watcher();
  }

  /** -1 when the entry at this sequence is not the job's. */
  indexOf(sequence: number): number {
    let [low, high] = [0, this.cursors.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.cursors[middle]?.sequence ?? 0) < sequence) low = middle + 1;
      else high = middle;
    }
    return this.cursors[low]?.sequence === sequence ? low : -1;
  }

  /** The minion that named this sequence as a part; empty for the master. */
  claimantOf(part: number): string | undefined {
    return this.#parts?.get(part);
  }
}

/** The cache holds two generations, and drops the older one whole. */
const GENERATION_BYTES = 8 * 1024 * 1024;
const BYTES_AROUND_A_PAYLOAD = 256;

/** The trail of each job in the table that was read from its first entry, and the latest entries' content. */
export class JobTrails {
  /** The last entry that was read, of any kind. */
  latest: Cursor | undefined;
  readonly #jobs: JobTable;
  readonly #trails = new WeakMap<TrackedJob, JobTrail>();
  #young = new Map<number, Content>();
  #old = new Map<number, Content>();
  #youngBytes = 0;

  constructor(jobs: JobTable) {
    this.#jobs = jobs;
  }

  of(job: TrackedJob): JobTrail | undefined {
    return this.#trails.get(job);
  }

  contentAt(sequence: number): Content | undefined {
    return this.#young.get(sequence) ?? this.#old.get(sequence);
  }

  /** `apply` folds the entry. A minion's event that changes nothing is left out, so repeats can't grow a trail. */
  record<Result>(
    entry: LogEntry,
    message: StoredMessage,
    overflow: Overflow | undefined,
    apply: () => Result,
  ): Result {
    this.latest = { sequence: message.sequence, time: message.time };
    if (!isJobEntry(entry)) return apply();
    const known = this.#jobs.get(entry.event.jid);
    const before = known?.state.runs.get(entry.name);
    const result = apply();
    const job = known ?? this.#jobs.get(entry.event.jid);
    if (!job || (entry.name !== "" && job.state.runs.get(entry.name) === before)) return result;
    if (!known) this.#trails.set(job, new JobTrail());
    const trail = this.#trails.get(job);
    if (trail) this.#keep(message);
    trail?.add(this.latest, entry.name, overflow);
    return result;
  }

  #keep({ sequence, subject, payload }: StoredMessage): void {
    if (this.#youngBytes > GENERATION_BYTES)
      [this.#old, this.#young, this.#youngBytes] = [this.#young, new Map(), 0];
    // A copy, since the payload is a view of all that came off the socket with it.
    this.#young.set(sequence, { subject, payload: Buffer.from(payload) });
    this.#youngBytes += payload.length + BYTES_AROUND_A_PAYLOAD;
  }
}
