import { describeFailure } from "../../../libs/bus/index.ts";
import { type Call, encode, nextJid, type RunResult, type Scheduled } from "../../../libs/protocol/index.ts";
import { MAX_BACKLOG } from "../store/spool.ts";
import { ActiveJob } from "./active-job.ts";
import type { Parts } from "./parts.ts";
import { encodeResult } from "./results.ts";

/** A job that the minion begins by itself. */
export interface OwnRun {
  readonly name: string;
  readonly call: Call;
  /** What the log shows in place of `call`. */
  readonly recordedCall?: Call | undefined;
  readonly maxRunning: number;
  readonly isRecorded: boolean;
}

/** Runs the minion's own jobs, with or without a master. */
export class Scheduler {
  readonly #parts: Parts;
  readonly #adoptedRunsOf: (name: string) => number;
  /** The runs in progress, each with its name. */
  readonly #work = new Map<Promise<unknown>, string>();
  #lastJid = "0";
  #lastComplaint = "";

  constructor(parts: Parts, adoptedRunsOf: (name: string) => number) {
    this.#adoptedRunsOf = adoptedRunsOf;
    this.#parts = parts;
  }

  /** Does nothing while `maxRunning` runs are going. `onBegin` is awaited just before the function starts. Never rejects. */
  async run(own: OwnRun, onBegin?: () => Promise<void>): Promise<void> {
    const { name } = own;
    const running = Array.from(this.#work.values()).filter((each) => each === name).length;
    if (running + this.#adoptedRunsOf(name) >= own.maxRunning) return;
    const work = this.#run(own, onBegin).catch((error: unknown) =>
      this.#complain(`"${name}" was not run: ${describeFailure(error)}`),
    );
    this.#work.set(work, name);
    await work;
    this.#work.delete(work);
  }

  /** Puts runs that never began on record, as one failed job. It is in the spool when this returns. */
  recordMissed(own: OwnRun, value: string): void {
    this.#complain(`"${own.name}": ${value}`);
    if (!own.isRecorded) return;
    const { jid, record } = this.#open(own);
    void this.#parts.spool.put(jid, "return", encode(record({ value, retcode: 1, success: false })));
  }

  async drained(): Promise<void> {
    await Promise.all(this.#work.keys());
  }

  #complain(text: string): void {
    if (text !== this.#lastComplaint) this.#parts.log.warn(`The scheduled job ${text}`);
    this.#lastComplaint = text;
  }

  /** Gives a run its jid, and the event that tells of it. */
  #open({ name, call, recordedCall = call }: OwnRun): { jid: string; record(result: RunResult): Scheduled } {
    const { masterClock } = this.#parts;
    const startedAt = masterClock.now();
    const jid = nextJid("minion", startedAt, this.#lastJid);
    this.#lastJid = jid;
    const record = (result: RunResult): Scheduled => ({
      type: "scheduled",
      jid,
      name,
      ...this.#parts.secrets.maskCall(jid, recordedCall),
      startedAt,
      ...result,
    });
    return { jid, record };
  }

  async #run(own: OwnRun, onBegin?: () => Promise<void>): Promise<void> {
    const { name, call, isRecorded } = own;
    const { clock, workshop, journal, spool, secrets, config } = this.#parts;
    if (isRecorded && spool.backlog >= MAX_BACKLOG)
      throw new Error(`${MAX_BACKLOG} events are waiting for the log`);
    // No dispatch tells it whether the secrets have changed, so it asks.
    await Promise.all([this.#parts.host.site.ask(), isRecorded && secrets.prepare([call], "")]);
    const mode = await workshop.modeOf([call]);
    const { jid, record } = this.#open(own);
    const needsSlot = mode !== "quick" && isRecorded;
    if (needsSlot && !(await workshop.slots.take(0)))
      throw new Error(`${workshop.slots.limit} jobs are running (process_count_max)`);
    const end = (): void => void (needsSlot && journal.end(jid, { outcome: "ended" })());
    try {
      // No dispatch can name this jid, so it need be remembered only while it runs.
      if (needsSlot)
        await journal.begin(
          jid,
          encode({ ...record({ value: null, retcode: 1, success: false }), interrupted: true }),
        );
      await onBegin?.();
      const job = new ActiveJob(
        {
          jid,
          calls: [call],
          user: `schedule@${config.id}`,
          target: { type: "list", expr: [config.id] },
          schedule: name,
        },
        clock,
      );
      const result = await workshop.run(job, mode, needsSlot);
      if (isRecorded) void spool.put(jid, "return", encodeResult(record(result), secrets), { onSafe: end });
      else if (!result.success) this.#complain(`"${name}" failed. Run ${call.fun} by hand to see why.`);
      job.release();
    } catch (error) {
      end();
      throw error;
    } finally {
      if (needsSlot) workshop.slots.release();
    }
  }
}
