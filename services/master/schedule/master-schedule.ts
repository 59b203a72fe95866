import { SerialQueue } from "../../../libs/async/index.ts";
import { describeFailure } from "../../../libs/bus/index.ts";
import { type Call, type ScheduleRecord, subjectOf } from "../../../libs/protocol/index.ts";
import { describeMissed, nextStep, type ScheduleEntry, timingOf } from "../../../libs/schedule/index.ts";
import { reportFailure, type Term } from "../term.ts";
import { SPLAY_SEED, scheduleOf } from "./entries.ts";

type Run = (call: Call) => Promise<{ failed: boolean }>;
type Ending = Pick<NonNullable<ScheduleRecord["lastRun"]>, "outcome" | "error">;

/** A run begins only after this master has moved the entry's cursor past it, by a compare-and-set in the log. */
export class MasterSchedule {
  readonly #term: Term;
  readonly #run: Run;
  readonly #running = new Map<string, number>();
  /** Each write builds on the one before it. */
  readonly #writes = new SerialQueue();
  #logged: readonly string[] = [];

  constructor(term: Term, run: Run) {
    this.#term = term;
    this.#run = run;
  }

  /** Begins what is due, and doesn't wait for it. */
  async advance(): Promise<void> {
    const { config, state, log } = this.#term;
    const { entries, refusals } = scheduleOf(config.lastGood);
    for (const refusal of refusals) if (!this.#logged.includes(refusal)) log.error(refusal);
    this.#logged = refusals;
    const enabled = new Map(
      entries.flatMap((entry) => (entry.isEnabled ? [[entry.name, entry] as const] : [])),
    );
    for (const name of new Set([...enabled.keys(), ...state.schedule.keys()])) {
      const entry = enabled.get(name);
      await this.#writes
        .run(() => (entry ? this.#advance(entry) : this.#retire(name)))
        .catch((error: unknown) => reportFailure(this.#term, `The schedule's entry "${name}"`, error));
    }
  }

  /** So that the time until it is back doesn't count as missed. */
  async #retire(name: string): Promise<void> {
    if (this.#term.state.schedule.get(name)?.record.timing) await this.#write(name, { timing: "" });
  }

  async #advance(entry: ScheduleEntry): Promise<void> {
    const { state, epoch, log } = this.#term;
    const { name } = entry;
    const now = this.#term.now();
    const timing = timingOf(entry);
    const known = state.schedule.get(name)?.record;
    const { cursor, runs, missed } =
      known?.timing === timing
        ? nextStep(entry, known.cursor, now, SPLAY_SEED)
        : { cursor: now, runs: entry.runsOnStart && !known?.timing, missed: undefined };
    if (known?.timing === timing && known.cursor === cursor) return;
    const begins = runs && (this.#running.get(name) ?? 0) < entry.maxRunning;
    await this.#write(name, {
      timing,
      cursor,
      ...(begins && { lastRun: { startedAt: now, epoch } }),
      ...(missed && { lastMissed: missed }),
    });
    if (missed)
      log.warn(`The schedule's entry "${name}": ${describeMissed(missed)}, since no master was leading.`);
    if (begins) void this.#perform(entry, now);
  }

  async #perform({ name, call }: ScheduleEntry, startedAt: number): Promise<void> {
    const { state, log, signal } = this.#term;
    const count = (change: number): void =>
      void this.#running.set(name, (this.#running.get(name) ?? 0) + change);
    count(1);
    // The value is not recorded, since it may hold pillar.
    const ending = await this.#run(call).then(
      ({ failed }): Ending => ({ outcome: failed ? "failed" : "succeeded" }),
      (error: unknown): Ending => ({ outcome: "failed", error: describeFailure(error).slice(0, 1000) }),
    );
    count(-1);
    if (signal.aborted) return;
    if (ending.outcome === "failed")
      log.warn(
        `The schedule's entry "${name}" failed. ${ending.error ?? `Run ${call.fun} by hand to see why.`}`,
      );
    await this.#writes
      .run(async () => {
        const lastRun = state.schedule.get(name)?.record.lastRun;
        if (lastRun?.startedAt === startedAt) await this.#write(name, { lastRun: { ...lastRun, ...ending } });
      })
      .catch((error: unknown) => reportFailure(this.#term, `Recording the end of "${name}"`, error));
  }

  #write(name: string, change: Partial<ScheduleRecord>): Promise<number> {
    const { state, writer } = this.#term;
    const known = state.schedule.get(name);
    const record = { type: "schedule" as const, timing: "", cursor: 0, ...known?.record, ...change };
    return writer.replaceFact(subjectOf("schedule", name), record, known?.sequence ?? 0);
  }
}
