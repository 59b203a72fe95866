import { describeFailure, LogError } from "../../../libs/bus/index.ts";
import type { RunMode } from "../../../libs/execution/index.ts";
import { pause } from "../../../libs/platform/index.ts";
import { type Dispatch, encode, PART_BYTES, type RunEvent } from "../../../libs/protocol/index.ts";
import type { Line } from "../link/uplink.ts";
import { ActiveJob } from "./active-job.ts";
import { LiveOutput } from "./live-output.ts";
import type { Parts } from "./parts.ts";
import { encodeResult } from "./results.ts";

/** A job that takes longer than this says that it is running, and in which process. */
const SLOW_AFTER_MS = 300;
const MAX_JOBS_HELD = 2000;
const TOO_LATE = "its start deadline had passed";

interface Held {
  readonly job: ActiveJob;
  dispatch: Dispatch;
  /** The connection that last brought the dispatch. */
  line: Line;
  /** The log may have a `started` for it, so whatever happens next must reach the log too. */
  announced: boolean;
  running: boolean;
}

/** Takes the master's dispatches, and runs each at most once and never late. */
export class DispatchedJobs {
  readonly #parts: Parts;
  readonly #held = new Map<string, Held>();
  readonly #work = new Set<Promise<void>>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  receive(dispatch: Dispatch, line: Line): void {
    const { journal, log, signal } = this.#parts;
    const { jid } = dispatch;
    const known = this.#held.get(jid);
    if (known) Object.assign(known, { dispatch, line });
    if (known || journal.has(jid) || signal.aborted) return;
    const held = {
      job: new ActiveJob(dispatch, this.#parts.clock),
      dispatch,
      line,
      announced: false,
      running: false,
    };
    this.#held.set(jid, held);
    const work = this.#handle(held)
      .catch((error: unknown) => log.error({ err: error, jid }, "A job could not be handled."))
      .finally(() => {
        this.#held.delete(jid);
        this.#work.delete(work);
      });
    this.#work.add(work);
  }

  kill(jid: string, user: string): void {
    this.#held.get(jid)?.job.terminate(`${user} cancelled it (jobs.cancel)`);
  }

  /** On a new connection: a job that the master took for lost is running after all. */
  resume(line: Line): void {
    for (const held of this.#held.values()) if (held.running) void this.#keepAnnouncing(held, line);
  }

  /** Resolves once no job is held. */
  async drained(): Promise<void> {
    await Promise.all(this.#work);
  }

  async #handle(held: Held): Promise<void> {
    const { masterClock, journal, workshop, log } = this.#parts;
    const { jid, calls, startBy, sentAt } = held.dispatch;
    const mode = await workshop.modeOf(calls);
    const inTime = await masterClock.holds(held.dispatch);
    // Without the master's time nothing can be decided; it sends the job again.
    if (inTime === undefined) return;
    journal.sweep(sentAt);
    log.debug({ jid, mode }, `Received ${calls.map(({ fun }) => fun).join(",")}.`);
    if (!inTime) return this.#decline(held, TOO_LATE);
    if (this.#held.size > MAX_JOBS_HELD) return this.#decline(held, `it already holds ${MAX_JOBS_HELD} jobs`);
    if (mode !== "quick") return this.#runJournalled(held, mode);
    journal.note(jid, startBy);
    return this.#run(held, mode);
  }

  async #runJournalled(held: Held, mode: RunMode): Promise<void> {
    const { masterClock, journal, workshop } = this.#parts;
    const { jid, startBy } = held.dispatch;
    if (!(await workshop.slots.take(startBy - masterClock.now()))) {
      return this.#decline(
        held,
        `it was running ${workshop.slots.limit} jobs (process_count_max) until the start deadline`,
      );
    }
    try {
      const refusal = await journal
        .begin(jid, startBy, encode({ type: "interrupted", jid } satisfies RunEvent))
        .then(
          () => this.#awaitPermission(held),
          (error: unknown) =>
            `its journal can't be written (${describeFailure(error)}); free disk space on it`,
        );
      await (refusal === undefined ? this.#run(held, mode) : this.#decline(held, refusal));
    } finally {
      workshop.slots.release();
    }
  }

  /** Gives `undefined` once the job may start, or else why it never will. */
  async #awaitPermission(held: Held): Promise<string | undefined> {
    const { masterClock, signal } = this.#parts;
    let problem: string | undefined;
    for (let timeoutMs = 1000; ; timeoutMs = Math.min(timeoutMs * 1.5, 5000)) {
      // Only an acknowledgement on the dispatch's own connection counts: once that has closed, the master
      // may give the job to another process with this key.
      const { line } = held;
      const failure = line.connection.isClosed()
        ? new LogError("the connection was lost")
        : await this.#announce(held, line, timeoutMs);
      const inTime = failure
        ? masterClock.now() < held.dispatch.startBy
        : await masterClock.holds(held.dispatch);
      if (signal.aborted) return "the minion was stopping";
      if (held.job.cause !== undefined) return held.job.cause;
      if (!inTime)
        return problem === undefined ? TOO_LATE : `its start could not be recorded in time. ${problem}`;
      if (!failure) return undefined;
      problem = failure.message;
      await pause(this.#parts.clock, 100);
    }
  }

  #announce(held: Held, line: Line, timeoutMs: number): Promise<Error | undefined> {
    const { uplink, instance } = this.#parts;
    held.announced = true;
    const started: RunEvent = {
      type: "started",
      jid: held.job.jid,
      instance,
      session: line.session,
      pid: held.job.pid,
    };
    return uplink.recordOn(line, "run", encode(started), timeoutMs).then(
      () => undefined,
      (error: Error) => error,
    );
  }

  async #keepAnnouncing(held: Held, line: Line | undefined): Promise<void> {
    while (line && held.running && !line.connection.isClosed() && (await this.#announce(held, line, 3000)))
      await pause(this.#parts.clock, 1000);
  }

  async #decline({ dispatch: { jid, startBy }, announced }: Held, reason: string): Promise<void> {
    const { journal, spool, uplink, instance, log } = this.#parts;
    log.warn({ jid }, `Declined a job: ${reason}.`);
    journal.note(jid, startBy);
    const event = encode({
      type: "declined",
      jid,
      instance,
      reason: reason.slice(0, 1000),
    } satisfies RunEvent);
    // Unannounced, the job ends as no_response with or without this event, which only adds the reason.
    const sending = announced
      ? spool.put(jid, "run", event)
      : uplink.record("run", event, { timeoutMs: 3000 }).catch(() => undefined);
    journal.end(jid);
    await sending;
  }

  async #run(held: Held, mode: RunMode): Promise<void> {
    const { clock, workshop, uplink, spool, journal } = this.#parts;
    const { job } = held;
    const output = held.dispatch.stream ? new LiveOutput(uplink, job.jid) : undefined;
    job.onOutput = output?.write;
    held.running = true;
    const slow = clock.after(SLOW_AFTER_MS, () => void this.#keepAnnouncing(held, uplink.line));
    const result = await workshop.run(job, mode);
    slow.cancel();
    held.running = false;
    output?.flush();
    const event = encodeResult({ type: "returned", jid: job.jid, ...result });
    if (mode === "quick" && !held.announced && event.length <= PART_BYTES) {
      // The spool is for when this one attempt fails. Giving up early would double a busy broker's load.
      const sent = await uplink.record("return", event, { timeoutMs: 4000 }).then(
        () => true,
        () => false,
      );
      if (sent) return;
    }
    const sending = spool.put(job.jid, "return", event);
    journal.end(job.jid);
    await sending;
  }
}
