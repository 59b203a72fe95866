import { describeFailure } from "../../../libs/bus/index.ts";
import type { RunMode } from "../../../libs/execution/index.ts";
import { pause } from "../../../libs/platform/index.ts";
import { type Dispatch, encode, type RunEvent } from "../../../libs/protocol/index.ts";
import type { Line } from "../link/uplink.ts";
import { isLargeReturn } from "../store/spool.ts";
import { ActiveJob } from "./active-job.ts";
import { decide, evolve, type Progress, RECEIVED } from "./admission.ts";
import { LiveOutput } from "./live-output.ts";
import type { Parts } from "./parts.ts";
import { encodeResult } from "./results.ts";

/** A job that takes longer than this says that it is running, and in which process. */
const SLOW_AFTER_MS = 300;

/** One dispatched job, from its arrival to its last event: carries out what `decide` says. */
export class HeldJob {
  readonly job: ActiveJob;
  readonly #parts: Parts;
  #dispatch: Dispatch;
  /** The connection that last brought the dispatch. */
  #line: Line;
  #admission = RECEIVED;
  #isRunning = false;
  #hasSaidRunning = false;

  constructor(parts: Parts, dispatch: Dispatch, line: Line) {
    this.job = new ActiveJob(dispatch, parts.clock);
    this.#parts = parts;
    this.#dispatch = dispatch;
    this.#line = line;
  }

  receiveAgain(dispatch: Dispatch, line: Line): void {
    this.#dispatch = dispatch;
    this.#line = line;
  }

  /** `jobsHeld` counts those that the minion held when this one came. */
  async handle(jobsHeld: number): Promise<void> {
    const { masterClock, journal, workshop, log, signal } = this.#parts;
    const { jid, calls, sentAt } = this.#dispatch;
    const mode = await workshop.modeOf(calls);
    journal.sweep(sentAt);
    log.debug({ jid, mode }, `Received ${calls.map(({ fun }) => fun).join(",")}.`);
    try {
      for (;;) {
        const isInTime = await masterClock.holds(this.#dispatch);
        const situation = { mode, isInTime, isStopping: signal.aborted, killedFor: this.job.cause, jobsHeld };
        const move = decide(this.#admission, situation);
        if (move.type === "drop") return;
        if (move.type === "decline") return await this.#decline(move.reason);
        if (move.type === "run") return await this.#run(mode);
        this.#admission = evolve(this.#admission, await this.#make(move.type));
      }
    } finally {
      if (this.#admission.hasSlot) workshop.slots.release();
    }
  }

  #make(move: "takeSlot" | "journal" | "announce"): Promise<Progress> {
    if (move === "takeSlot") return this.#takeSlot();
    return move === "journal" ? this.#journal() : this.#announce();
  }

  async #takeSlot(): Promise<Progress> {
    const { masterClock, workshop } = this.#parts;
    if (await workshop.slots.take(this.#dispatch.startBy - masterClock.now())) return { type: "slotTaken" };
    const reason = `it was running ${workshop.slots.limit} jobs (process_count_max) until the start deadline`;
    return { type: "refused", reason };
  }

  async #journal(): Promise<Progress> {
    const { jid, startBy } = this.#dispatch;
    try {
      await this.#parts.journal.begin(jid, startBy, encode({ type: "interrupted", jid } satisfies RunEvent));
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
    const timeoutMs = Math.min(1000 * 1.5 ** this.#admission.announcements, 5000);
    const failure = await this.#sayStarted(this.#line, timeoutMs);
    if (!failure) return { type: "acknowledged" };
    await pause(this.#parts.clock, 100);
    return { type: "unacknowledged", problem: failure.message };
  }

  #sayStarted(line: Line, timeoutMs: number): Promise<Error | undefined> {
    const { uplink, instance } = this.#parts;
    const { jid, pid } = this.job;
    const started: RunEvent = { type: "started", jid, instance, session: line.session, pid };
    return uplink.recordOn(line, "run", encode(started), timeoutMs).then(
      () => undefined,
      (error: Error) => error,
    );
  }

  /** Tells the log that the job is running, if it is, until that is acknowledged or the connection ends. */
  async sayRunning(line: Line | undefined): Promise<void> {
    while (line && this.#isRunning && !line.connection.isClosed()) {
      this.#hasSaidRunning = true;
      if (!(await this.#sayStarted(line, 3000))) return;
      await pause(this.#parts.clock, 1000);
    }
  }

  async #decline(reason: string): Promise<void> {
    const { journal, spool, uplink, instance, log } = this.#parts;
    const { jid, startBy } = this.#dispatch;
    log.warn({ jid }, `Declined a job: ${reason}.`);
    journal.note(jid, startBy);
    const event = encode({
      type: "declined",
      jid,
      instance,
      reason: reason.slice(0, 1000),
    } satisfies RunEvent);
    if (this.#admission.announcements > 0)
      return spool.put(jid, "run", event, { onSafe: () => journal.end(jid) });
    journal.end(jid);
    // Unannounced, the job ends as no_response with or without this event, which only adds the reason.
    await uplink.record("run", event, { timeoutMs: 3000 }).catch(() => undefined);
  }

  async #run(mode: RunMode): Promise<void> {
    const { clock, workshop, uplink, spool, journal } = this.#parts;
    const { job } = this;
    journal.note(job.jid, this.#dispatch.startBy);
    const output = this.#dispatch.stream ? new LiveOutput(uplink, job.jid) : undefined;
    job.onOutput = output?.write;
    this.#isRunning = true;
    const slow = clock.after(SLOW_AFTER_MS, () => void this.sayRunning(uplink.line));
    const result = await workshop.run(job, mode);
    slow.cancel();
    this.#isRunning = false;
    output?.flush();
    const event = encodeResult({ type: "returned", jid: job.jid, ...result });
    const unaskedBytes = this.#dispatch.returnBytes ?? Number.POSITIVE_INFINITY;
    if (mode === "quick" && !this.#hasSaidRunning && !isLargeReturn(event, unaskedBytes)) {
      // The spool is for when this one attempt fails. Giving up early would double a busy broker's load.
      const sent = await uplink.record("return", event, { timeoutMs: 4000 }).then(
        () => true,
        () => false,
      );
      if (sent) return;
    }
    await spool.put(job.jid, "return", event, { unaskedBytes, onSafe: () => journal.end(job.jid) });
  }
}
