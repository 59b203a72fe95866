import { describeFailure } from "../../../libs/bus/index.ts";
import { pause } from "../../../libs/platform/index.ts";
import { encode, nextJid, type RunResult, type Scheduled } from "../../../libs/protocol/index.ts";
import { MAX_BACKLOG } from "../store/spool.ts";
import { ActiveJob } from "./active-job.ts";
import type { Parts } from "./parts.ts";
import { encodeResult } from "./results.ts";
import type { ScheduleEntry } from "./schedule-entries.ts";

/** Runs the minion's own recurring jobs, with or without a master. */
export class Scheduler {
  readonly #parts: Parts;
  readonly #adoptedRunsOf: (name: string) => number;
  readonly #work = new Set<Promise<unknown>>();
  #lastJid = "0";
  #lastComplaint = "";

  constructor(parts: Parts, adoptedRunsOf: (name: string) => number) {
    this.#adoptedRunsOf = adoptedRunsOf;
    this.#parts = parts;
  }

  /** Keeps the entry until the minion stops. A run that is missed is not made up for. */
  async keep(entry: ScheduleEntry): Promise<void> {
    const { clock, random, signal } = this.#parts;
    const [from, to] = entry.splayMs;
    let running = 0;
    for (
      let due = clock.monotonic() + (entry.runsOnStart ? 0 : entry.everyMs);
      ;
      due = Math.max(due + entry.everyMs, clock.monotonic())
    ) {
      const startAt = due + from + random.fraction() * (to - from);
      await pause(clock, startAt - clock.monotonic(), signal);
      if (signal.aborted) return;
      if (running + this.#adoptedRunsOf(entry.name) >= entry.maxRunning) continue;
      running++;
      void this.runOnce(entry).then(() => running--);
    }
  }

  /** Never rejects. */
  async runOnce(entry: ScheduleEntry): Promise<void> {
    const work = this.#run(entry).catch((error: unknown) =>
      this.#complain(`"${entry.name}" was not run: ${describeFailure(error)}`),
    );
    this.#work.add(work);
    await work;
    this.#work.delete(work);
  }

  async drained(): Promise<void> {
    await Promise.all(this.#work);
  }

  #complain(text: string): void {
    if (text !== this.#lastComplaint) this.#parts.log.warn(`The scheduled job ${text}`);
    this.#lastComplaint = text;
  }

  async #run({ name, call, isRecorded }: ScheduleEntry): Promise<void> {
    const { clock, masterClock, workshop, journal, spool, config } = this.#parts;
    if (isRecorded && spool.backlog >= MAX_BACKLOG)
      throw new Error(`${MAX_BACKLOG} events are waiting for the log`);
    await this.#parts.host.site.ask();
    const mode = await workshop.modeOf([call]);
    const startedAt = masterClock.now();
    const jid = nextJid("minion", startedAt, this.#lastJid);
    this.#lastJid = jid;
    const record = (result: RunResult): Scheduled => ({
      type: "scheduled",
      jid,
      name,
      call,
      startedAt,
      ...result,
    });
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
      if (isRecorded) void spool.put(jid, "return", encodeResult(record(result)), { onSafe: end });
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
