import { pause } from "../platform/index.ts";
import { isMasked, locateJob, RequestError, STAYS_MASKED } from "../protocol/index.ts";
import { JobSources, unlessAborted } from "./job-sources.ts";
import { RevokedError } from "./line.ts";
import { isJid, UnknownJobError } from "./look-up.ts";
import { type MasterStanding, type MasterWatch, SILENT, standingAfter, TOO_OLD } from "./master-watch.ts";
import { JobInterruptedError } from "./publish.ts";
import type { Session } from "./session.ts";
import { type FollowedJob, ToldJob, type UpdateListener } from "./told-job.ts";

export type { FollowedJob, RunUpdate } from "./told-job.ts";

/** Where a job's first event is in the log. */
export interface JobLocation {
  readonly jid: string;
  readonly sequence: number;
}

export interface FollowOptions {
  /** Hears each change of a run, grouped by the event that caused it. Following waits for a promise that it gives. */
  onUpdates?(...heard: Parameters<UpdateListener>): Promise<void> | void;
  /** Hears that the bus or the master has gone away, while the client waits for it; and that a return stays masked. */
  onNotice?(text: string): void;
  /** How long to wait for a bus or a master that has gone away. */
  readonly patienceMs?: number;
  /** Stops following, with the signal's reason; the job goes on. */
  readonly signal?: AbortSignal;
}

const HISTORY_EVERY_MS = 500;
const NOTICE_SILENCE_AFTER_MS = 6000;
const MASTER_CHANGED = Symbol("the master's standing has changed");

/**
 * Follows one job until it is closed, through broker and master restarts. It asks the master. While none serves
 * followers it reads the log, or history if it can't, and it chooses again whenever the master's standing changes.
 */
export class JobFollower {
  readonly #session: Session;
  readonly #watch: MasterWatch;
  readonly #jid: string;
  readonly #options: FollowOptions;
  readonly #patienceMs: number;
  readonly #told: ToldJob;
  readonly #sources: JobSources;
  /** A job that closed before we came may have late events, which correct `lost`. */
  readonly #joinsLate: boolean;
  /** Ends the reading from the present source. */
  #spell: AbortController | undefined;
  #master: MasterStanding | undefined;
  #silentMs = 0;
  #hasToldOfMasks = false;
  #awaySince: number | undefined;

  constructor(session: Session, watch: MasterWatch, job: JobLocation | string, options: FollowOptions) {
    this.#session = session;
    this.#watch = watch;
    this.#joinsLate = typeof job === "string";
    this.#jid = typeof job === "string" ? job : job.jid;
    this.#options = options;
    this.#patienceMs = options.patienceMs ?? 30_000;
    this.#told = new ToldJob(this.#jid, (updates, ...rest) => {
      if (!this.#hasToldOfMasks && updates.some(({ result }) => isMasked(result))) {
        this.#hasToldOfMasks = true;
        options.onNotice?.(STAYS_MASKED);
      }
      return options.onUpdates?.(updates, ...rest);
    });
    this.#sources = new JobSources(session, watch, this.#jid, this.#told);
    if (typeof job !== "string") this.#sources.sequence = job.sequence;
  }

  async follow(): Promise<FollowedJob> {
    if (!isJid(this.#jid)) throw new UnknownJobError(this.#jid);
    const { signal } = this.#options;
    const stop = (): void => this.#spell?.abort(signal?.reason);
    signal?.addEventListener("abort", stop);
    const unwatch = this.#watch.watch((standing, forMs) => this.#hearOfMaster(standing, forMs));
    try {
      for (;;) {
        signal?.throwIfAborted();
        this.#spell = new AbortController();
        try {
          await this.#followForASpell(this.#spell.signal);
          if (this.#told.job?.isClosed) return this.#told.job;
        } catch (error) {
          if (error !== MASTER_CHANGED) await this.#bearWith(error);
        }
      }
    } finally {
      unwatch();
      signal?.removeEventListener("abort", stop);
    }
  }

  /** Nothing yet says that there is such a job. */
  get #isHearsay(): boolean {
    return this.#sources.sequence === undefined;
  }

  async #bearWith(error: unknown): Promise<void> {
    const { clock } = this.#session;
    if (!isOutage(error) || this.#isHearsay) throw error;
    if (error instanceof RevokedError) throw new JobInterruptedError(this.#jid, "goes on", error);
    if (this.#awaySince === undefined)
      this.#options.onNotice?.(`${error.message} Waiting for it; job ${this.#jid} goes on.`);
    this.#awaySince ??= clock.monotonic();
    if (clock.monotonic() - this.#awaySince > this.#patienceMs)
      throw new JobInterruptedError(this.#jid, "goes on", error);
    await pause(clock, 250, this.#options.signal);
    this.#master = undefined;
  }

  #hearOfMaster(standing: MasterStanding, forMs: number): void {
    const before = this.#silentMs;
    this.#silentMs = standing === SILENT ? before + forMs : 0;
    if (before < NOTICE_SILENCE_AFTER_MS && this.#silentMs >= NOTICE_SILENCE_AFTER_MS)
      this.#options.onNotice?.(`No master is answering. Waiting for one; job ${this.#jid} goes on.`);
    // Only a master closes a start window or releases a batch, so without one such a job would never end.
    const counts = this.#told.job?.counts;
    if (this.#silentMs > this.#patienceMs && (!counts || counts.pending + counts.queued > 0)) {
      const cause = new Error("The master can't be reached.");
      this.#spell?.abort(new JobInterruptedError(this.#jid, "goes on once a master is back", cause));
    } else if (standing !== this.#master) this.#spell?.abort(MASTER_CHANGED);
    this.#master = standing;
  }

  async #followForASpell(signal: AbortSignal): Promise<void> {
    if (this.#master !== SILENT && this.#master !== TOO_OLD) return this.#followMaster(signal);
    const sources = this.#sources;
    if (this.#master === TOO_OLD) {
      const { sequence } = await unlessAborted(this.#session.ask(locateJob, { jid: this.#jid }), signal);
      if (sequence === undefined) return this.#conclude(signal);
      sources.sequence = sequence;
    }
    if (this.#isHearsay && !(await sources.readHistory(signal))) throw new UnknownJobError(this.#jid);
    if (this.#told.job?.isClosed) return;
    const isEnough = (isCurrent: boolean): boolean => {
      if (isCurrent) this.#awaySince = undefined;
      return this.#told.job?.isClosed === true && (isCurrent || !this.#joinsLate);
    };
    if (!this.#session.line.mayReadLog || !(await sources.readLog(isEnough, signal)))
      await this.#followHistory(signal);
  }

  async #followMaster(signal: AbortSignal): Promise<void> {
    for (;;) {
      const polled = this.#sources.pollMaster().catch(standingAfter);
      const reply = await unlessAborted(polled, signal);
      // So that a bus that is away, or a client that is closed, isn't blamed on the master.
      if (typeof reply !== "object") await this.#session.connection();
      this.#master = typeof reply === "object" ? reply.epoch : reply;
      if (typeof reply !== "object") throw MASTER_CHANGED;
      if (reply.standing === "unknown") return this.#conclude(signal);
      if (!("entries" in reply) || !(await this.#sources.fold(reply, signal)))
        return this.#followHistory(signal);
      this.#awaySince = undefined;
      if (reply.standing === "behind") continue;
      if (this.#told.job?.isClosed) return;
      // The master has no more to say, so only history can.
      if (reply.standing === "closed") return this.#followHistory(signal);
    }
  }

  async #followHistory(signal: AbortSignal): Promise<void> {
    for (; ; await pause(this.#session.clock, HISTORY_EVERY_MS, signal)) {
      const stored = await this.#sources.readHistory(signal);
      if (this.#told.job?.isClosed) return;
      if (stored) this.#awaySince = undefined;
      // The next master may write back a job that the broker lost.
      else if (this.#master !== SILENT)
        throw new RequestError("unavailable", "Neither the log nor the job cache holds the job's start.");
    }
  }

  /** No master knows the job, so nothing will close it: either it is closed already, or it is gone. */
  async #conclude(signal: AbortSignal): Promise<void> {
    const sources = this.#sources;
    const isTriedInLog = !this.#isHearsay;
    const closesInLog = async (): Promise<boolean> =>
      this.#session.line.mayReadLog &&
      (await sources.readLog((isCurrent) => isCurrent, signal)) &&
      this.#told.job?.isClosed === true;
    if (isTriedInLog && (await closesInLog())) return;
    await sources.readHistory(signal).catch((error: unknown) => {
      if (!isOutage(error) || this.#isHearsay) throw error;
    });
    if (this.#isHearsay) throw new UnknownJobError(this.#jid);
    if (this.#told.job?.isClosed || (!isTriedInLog && (await closesInLog()))) return;
    const cause = new Error(
      "No master knows the job: the log was trimmed, or the broker lost its last writes.",
    );
    throw new JobInterruptedError(this.#jid, "can't be followed", cause);
  }
}

function isOutage(error: unknown): error is RequestError {
  return (
    error instanceof RequestError && error.code === "unavailable" && !(error instanceof JobInterruptedError)
  );
}
