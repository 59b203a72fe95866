import {
  type BusConnection,
  type Cursor,
  LogReader,
  readMessage,
  resumePoint,
  type StoredMessage,
} from "../bus/index.ts";
import { every, pause, type Timer } from "../platform/index.ts";
import {
  hasReturned,
  isJobEntry,
  JobState,
  type LogEntry,
  locateJob,
  type Outcome,
  type Published,
  RequestError,
  type Run,
  type RunResult,
  subjects,
} from "../protocol/index.ts";
import { JobInterruptedError } from "./publish.ts";
import type { Session } from "./session.ts";

export interface RunUpdate {
  readonly minion: string;
  readonly run: Run;
  readonly before: Run;
  /** What the minion returned, on the update that ends its run with a return. */
  readonly result?: RunResult;
}

/** Where a job's first event is in the log. */
export interface JobLocation {
  readonly jid: string;
  readonly sequence: number;
}

/** A job as far as it has been followed. */
export interface FollowedJob {
  readonly published: Pick<Published, "jid" | "user" | "calls" | "target" | "batch">;
  /** One for each minion on the roster. */
  readonly runs: ReadonlyMap<string, Run>;
  readonly counts: Readonly<Record<Outcome, number>>;
  /** No minion is pending, queued or running. */
  readonly isClosed: boolean;
}

export interface FollowOptions {
  /** Hears each change of a run, grouped by the event that caused it. The log waits for a promise that it gives. */
  onUpdates?(updates: RunUpdate[], job: FollowedJob): Promise<void> | void;
  /** Hears that the bus or the master has gone away, while the client waits for it. */
  onNotice?(text: string): void;
  /** How long to wait for a bus or a master that has gone away. */
  readonly patienceMs?: number;
  /** Stops following, with the signal's reason; the job goes on. */
  readonly signal?: AbortSignal;
}

const MASTER_CHECK_MS = 3000;

/** Folds one job's events from the log, through broker and master restarts, until the job is closed. */
export class JobFollower {
  readonly #session: Session;
  readonly #jid: string;
  readonly #sequence: number;
  readonly #options: FollowOptions;
  readonly #patienceMs: number;
  readonly #jidBytes: Buffer;
  #job: JobState | undefined;
  #cursor: Cursor | undefined;
  /** A job that closed before we came may have late events, which correct `lost`. */
  #readsBacklog: boolean;

  constructor(session: Session, { jid, sequence }: JobLocation, options: FollowOptions, joinsLate: boolean) {
    this.#readsBacklog = joinsLate;
    this.#session = session;
    this.#jid = jid;
    this.#sequence = sequence;
    this.#options = options;
    this.#patienceMs = options.patienceMs ?? 30_000;
    this.#jidBytes = Buffer.from(jid);
  }

  async follow(): Promise<JobState> {
    const { clock } = this.#session;
    let awaySince: number | undefined;
    while (!this.#job?.isClosed) {
      this.#options.signal?.throwIfAborted();
      try {
        const connection = await this.#session.connection();
        const from = this.#cursor
          ? await resumePoint(connection, this.#cursor)
          : { sequence: this.#sequence };
        awaySince = undefined;
        await this.#read(connection, from);
      } catch (error) {
        if (
          !(error instanceof RequestError) ||
          error instanceof JobInterruptedError ||
          error.code !== "unavailable"
        )
          throw error;
        if (awaySince === undefined)
          this.#options.onNotice?.(`${error.message} Waiting for it; job ${this.#jid} goes on.`);
        awaySince ??= clock.monotonic();
        if (clock.monotonic() - awaySince > this.#patienceMs)
          throw new JobInterruptedError(this.#jid, "goes on", error);
        await pause(clock, 250, this.#options.signal);
      }
    }
    return this.#job;
  }

  async #read(connection: BusConnection, from: Awaited<ReturnType<typeof resumePoint>>): Promise<void> {
    const reader: LogReader = new LogReader({
      connection,
      inboxPrefix: this.#session.inboxPrefix,
      from,
      skips: (message) => this.#skips(message),
      onEntry: (entry, message) => {
        this.#cursor = message;
        const printing = this.#apply(entry);
        return this.#job?.isClosed && !this.#readsBacklog
          ? Promise.resolve(printing).then(() => reader.stop())
          : printing;
      },
    });
    const stop = (): void => reader.stop();
    reader.readBacklog().then(
      () => {
        this.#readsBacklog = false;
        if (this.#job?.isClosed) stop();
        else if (!this.#job) void this.#stopIfVanished(connection, reader);
      },
      () => undefined,
    );
    this.#options.signal?.addEventListener("abort", stop);
    const watch = this.#watchMaster(connection, reader);
    const cause = await reader.ended;
    watch.cancel();
    this.#options.signal?.removeEventListener("abort", stop);
    if (cause) throw cause;
  }

  /** On a busy broker a new reader can seem to have run dry before the job's first entry has come. */
  async #stopIfVanished(connection: BusConnection, reader: LogReader): Promise<void> {
    try {
      const first = await readMessage(connection, { seq: this.#sequence });
      const isThere = first && Buffer.from(first.payload).includes(this.#jidBytes);
      // Without a cause, the follower starts reading anew.
      if (!this.#job) reader.stop(isThere ? undefined : this.#vanished());
    } catch (error) {
      reader.stop(error as Error);
    }
  }

  #vanished(): JobInterruptedError {
    const cause = new Error(
      "The log no longer holds the job: it was trimmed, or the broker lost its last writes.",
    );
    return new JobInterruptedError(this.#jid, "can't be followed", cause);
  }

  /** Other jobs' events go by undecoded, so a small job stays quick beside a large one. */
  #skips({ payload, sequence }: StoredMessage): boolean {
    if (!this.#job && sequence === this.#sequence) return false;
    return !Buffer.from(payload.buffer, payload.byteOffset, payload.length).includes(this.#jidBytes);
  }

  #apply(entry: LogEntry): Promise<void> | void {
    if (!isJobEntry(entry) || entry.event.jid !== this.#jid) return;
    const { event } = entry;
    const updates: RunUpdate[] = [];
    const collect = (minion: string, run: Run, before: Run): void => {
      updates.push({
        minion,
        run,
        before,
        result: event.type === "returned" && hasReturned(run.outcome) ? event : undefined,
      });
    };
    if (this.#job) this.#job.apply(entry, collect);
    else if (event.type === "published") this.#job = new JobState({ ...entry, event }, collect);
    if (this.#job && (updates.length > 0 || event.type === "published"))
      return this.#options.onUpdates?.(updates, this.#job);
  }

  /** Only a master closes a start window or releases a batch, so without one such a job would never end. */
  #watchMaster(connection: BusConnection, reader: LogReader): Timer {
    let missed = 0;
    // A broker that crashed may have lost the job's first event, and then nobody will close the job.
    let mayBeGone = this.#job !== undefined;
    const check = async (): Promise<void> => {
      const answered = await connection.request(subjects.leader, "", { timeout: MASTER_CHECK_MS }).then(
        () => true,
        () => false,
      );
      missed = answered ? 0 : missed + 1;
      if (answered && mayBeGone) {
        const { sequence } = await this.#session.ask(locateJob, { jid: this.#jid });
        mayBeGone = false;
        if (sequence === undefined)
          await reader.catchUp().then(() => this.#job?.isClosed || reader.stop(this.#vanished()));
      }
      if (missed === 2)
        this.#options.onNotice?.(`No master is answering. Waiting for one; job ${this.#jid} goes on.`);
      const onlyRunning = this.#job !== undefined && this.#job.counts.pending + this.#job.counts.queued === 0;
      if (missed * MASTER_CHECK_MS < this.#patienceMs || onlyRunning) return;
      reader.stop(
        new JobInterruptedError(
          this.#jid,
          "goes on once a master is back",
          new Error("The master can't be reached."),
        ),
      );
    };
    return every(connection.clock, MASTER_CHECK_MS, () => void check().catch(() => undefined));
  }
}
