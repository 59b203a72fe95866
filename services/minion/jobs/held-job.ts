import { describeFailure, NoServiceError } from "../../../libs/bus/index.ts";
import type { RunMode } from "../../../libs/execution/index.ts";
import { pause } from "../../../libs/platform/index.ts";
import { askToStart, type Dispatch, type Inquiry, RequestError } from "../../../libs/protocol/index.ts";
import type { Line } from "../link/uplink.ts";
import { isLargeReturn } from "../store/spool.ts";
import { ActiveJob } from "./active-job.ts";
import { type Attempt, decide, evolve, type Progress, RECEIVED, TOO_LATE } from "./admission.ts";
import { JobVoice } from "./job-voice.ts";
import { declineOver, encodeInterruption, fateOfResult, takeBackStart } from "./last-word.ts";
import { LiveOutput } from "./live-output.ts";
import type { Parts } from "./parts.ts";
import { encodeResult } from "./results.ts";

/** A job that takes longer than this says that it is running, and in which process. */
const SLOW_AFTER_MS = 300;
/** Longer than a master renews a window for. */
const AWAIT_RENEWAL_MS = 70_000;
const RETRY_AFTER_MS = 100;
const BREATHER_MS = 2;
/** A larger return may still be on a slow link when the master sends the job again. */
const MAX_UNACKNOWLEDGED_BYTES = 4096;

/** One dispatched job, from its arrival to its last event: carries out what `decide` says. */
export class HeldJob {
  readonly job: ActiveJob;
  readonly voice: JobVoice;
  /** Nothing says that the log has its return, so the job is to run again if the master sends it again. */
  isUnacknowledged = false;
  readonly #parts: Parts;
  #dispatch: Dispatch | Inquiry;
  /** The connection that last brought the dispatch. */
  #line: Line;
  #admission = RECEIVED;
  #lateSince: number | undefined;

  constructor(parts: Parts, dispatch: Dispatch | Inquiry, line: Line) {
    this.job = new ActiveJob(dispatch, parts.clock);
    this.voice = new JobVoice(parts, this.job);
    this.#parts = parts;
    this.#dispatch = dispatch;
    this.#line = line;
  }

  receiveAgain(dispatch: Dispatch, line: Line): void {
    this.#dispatch = dispatch;
    this.#line = line;
  }

  /**
   * An inquiry is about a job that the journal lacks, so it never began here, or has no side effects and can
   * simply be run again.
   */
  async answer({ isRecipient, calls }: Inquiry): Promise<void> {
    const mode = await this.#parts.workshop.modeOf(calls);
    if (mode === "quick") await this.#run(mode);
    else if (isRecipient) await this.#decline("the broker restarted, and the job did not reach it in time");
  }

  /** `jobsHeld` counts those that the minion held when this one came. Resolves to whether the job ran. */
  async handle(jobsHeld: number): Promise<boolean> {
    const { masterClock, workshop, log, signal } = this.#parts;
    const { jid, calls } = this.#dispatch;
    const mode = await workshop.modeOf(calls);
    log.debug({ jid, mode }, `Received ${calls.map(({ fun }) => fun).join(",")}.`);
    try {
      for (;;) {
        const dispatch = this.#dispatch;
        const isInTime = await masterClock.holds(dispatch);
        if (dispatch !== this.#dispatch) continue;
        const situation = { mode, isInTime, isStopping: signal.aborted, killedFor: this.job.cause, jobsHeld };
        const move = decide(this.#admission, situation);
        if (move.type === "run") await this.#run(mode);
        else if (move.type === "decline") await this.#decline(move.reason);
        else if (move.type === "drop") this.#logDrop(isInTime);
        else {
          this.#admission = evolve(this.#admission, await this.#attempt(move.type));
          continue;
        }
        return move.type === "run";
      }
    } finally {
      if (this.#admission.hasSlot) workshop.slots.release();
    }
  }

  #logDrop(isInTime: boolean | undefined): void {
    const reason = isInTime === undefined ? "the master's time is unknown" : TOO_LATE;
    this.#parts.log.warn(
      { jid: this.job.jid },
      `Declined a job, unless the master sends it again: ${reason}.`,
    );
  }

  #attempt(attempt: Attempt): Promise<Progress> {
    if (attempt === "takeSlot") return this.#takeSlot();
    if (attempt === "journal") return this.#journal();
    return attempt === "announce" ? this.#announce() : this.#askToStart();
  }

  async #takeSlot(): Promise<Progress> {
    const { masterClock, workshop } = this.#parts;
    const { startBy } = this.#dispatch;
    if (await workshop.slots.take(startBy - masterClock.now())) return { type: "slotTaken" };
    if (startBy !== this.#dispatch.startBy) return { type: "waited" };
    const reason = `it was running ${workshop.slots.limit} jobs (process_count_max) until the start deadline`;
    return { type: "refused", reason };
  }

  async #journal(): Promise<Progress> {
    const { jid } = this.job;
    try {
      await this.#parts.journal.begin(jid, encodeInterruption(jid));
      return { type: "journalled" };
    } catch (error) {
      const reason = `its journal can't be written (${describeFailure(error)}); free disk space on it`;
      return { type: "refused", reason };
    }
  }

  /**
   * Only an acknowledgement on the dispatch's own connection counts: once that has closed, the master may give
   * the job to another process with this key.
   */
  async #announce(): Promise<Progress> {
    // The first tries come quickly, so that a few lost acknowledgements fit into a window.
    const timeoutMs = Math.min(700 * 1.5 ** Math.max(this.#admission.announcements - 2, 0), 5000);
    const failure = await this.voice.sayStarted(this.#line, timeoutMs);
    if (!failure) return { type: "acknowledged" };
    await pause(this.#parts.clock, RETRY_AFTER_MS);
    return { type: "unacknowledged", problem: failure.message };
  }

  /** Only the master knows whether it or the broker stalled, and so whether the matter is at an end. */
  async #askToStart(): Promise<Progress> {
    const { uplink, instance, clock } = this.#parts;
    this.#lateSince ??= clock.monotonic();
    try {
      const { isRenewed, blame } = await uplink.ask(
        askToStart,
        { jid: this.job.jid, instance },
        { timeoutMs: 5000 },
      );
      if (!isRenewed) return { type: "notRenewed", blame };
    } catch (error) {
      if (error instanceof NoServiceError && uplink.line)
        return { type: "notRenewed", blame: "the master was down" };
      if (!(error instanceof RequestError) || error.code !== "unavailable")
        return { type: "notRenewed", blame: undefined };
    }
    if (clock.monotonic() - this.#lateSince > AWAIT_RENEWAL_MS)
      return { type: "notRenewed", blame: "no master could be reached" };
    await pause(clock, RETRY_AFTER_MS);
    return { type: "waited" };
  }

  async #decline(reason: string): Promise<void> {
    const parts = this.#parts;
    const { jid } = this.job;
    parts.log.warn({ jid }, `Declined a job: ${reason}.`);
    const onSafe = parts.journal.end(jid, { outcome: "declined" });
    const takingBack =
      this.#admission.announcements > 0 ? takeBackStart(parts, jid, reason, onSafe) : onSafe();
    await Promise.all([takingBack, declineOver(parts, this.#line, jid, reason)]);
  }

  /** Runs the job and sends its return. It counts as running until then, so that a reconnect doesn't leave it lost. */
  async #run(mode: RunMode): Promise<void> {
    const { clock, workshop, uplink, spool, journal, secrets } = this.#parts;
    const { job } = this;
    const learning = secrets.prepare(job.order.calls, this.#dispatch.secrets, this.#dispatch.secretArguments);
    const output = this.#dispatch.stream ? new LiveOutput(this.#parts, job.jid, learning) : undefined;
    job.onOutput = output?.write;
    this.voice.isRunning = true;
    try {
      const slow = clock.after(SLOW_AFTER_MS, () => void this.voice.sayRunning(uplink.line));
      const result = await workshop.run(job, mode);
      if (learning) await learning;
      slow.cancel();
      output?.end();
      // A large result took long to decode, and takes as long to encode. In between, the broker's pings are answered.
      if (mode === "isolated") await pause(clock, BREATHER_MS);
      const event = encodeResult({ type: "returned", jid: job.jid, ...result }, secrets);
      const unaskedBytes = this.#dispatch.returnBytes ?? Number.POSITIVE_INFINITY;
      if (mode === "quick" && isLargeReturn(event, unaskedBytes)) void this.voice.sayRunning(uplink.line);
      else if (mode === "quick" && (await this.#returnUnspooled(event))) return;
      const onSafe = mode === "quick" ? undefined : journal.end(job.jid, fateOfResult(result));
      const sending = spool.put(job.jid, "return", event, { unaskedBytes, onSafe });
      job.release();
      await sending;
    } finally {
      this.voice.isRunning = false;
    }
  }

  /** Gives whether a quick function's return is delivered. The spool is for when this one attempt isn't enough. */
  async #returnUnspooled(event: Uint8Array): Promise<boolean> {
    const { clock, masterClock, uplink } = this.#parts;
    if (this.voice.hasSaidRunning) return false;
    if (this.#dispatch.sparesAck && event.length <= MAX_UNACKNOWLEDGED_BYTES) {
      this.isUnacknowledged = uplink.post("return", event);
      return this.isUnacknowledged;
    }
    // Speaking up or giving up early would double a busy broker's load.
    const halfLeftMs = Math.max((this.#dispatch.startBy - masterClock.now()) / 2, SLOW_AFTER_MS);
    const slow = clock.after(halfLeftMs, () => void this.voice.sayRunning(uplink.line));
    const isSent = await uplink.record("return", event, { timeoutMs: 4000 }).then(
      () => true,
      () => false,
    );
    slow.cancel();
    return isSent;
  }
}
