import { describeFailure } from "../../../libs/bus/index.ts";
import { dutyPaths } from "../../../libs/config/index.ts";
import type { Duties } from "../../../libs/duties/index.ts";
import type { Timer } from "../../../libs/platform/index.ts";
import type { Call } from "../../../libs/protocol/index.ts";
import type { Dict, Value } from "../../../libs/python/index.ts";
import {
  describeMissed,
  GRACE_MS,
  minionRules,
  nextStep,
  readCursors,
  readSchedule,
  type ScheduleEntry,
  type StoredCursor,
  timingOf,
  writeCursors,
} from "../../../libs/schedule/index.ts";
import type { Parts } from "../jobs/parts.ts";
import type { OwnRun, Scheduler } from "../jobs/scheduler.ts";

/** No wait is longer, so that a step of the clock or a suspension is noticed within the grace. */
const LOOK_EVERY_MS = GRACE_MS / 2;
/** An entry that runs more often than this has its cursor stored only this often. */
const STORE_EVERY_MS = 1000;

interface Kept {
  entry: ScheduleEntry & OwnRun;
  readonly timing: string;
  cursor: number;
  timer?: Timer | undefined;
}

/** No value of the pillar may enter the log. */
function withoutValues({ fun, args, kwargs }: Call): Call {
  const hidden = (value: Value): Value => (typeof value === "boolean" ? value : "<from pillar>");
  return {
    fun,
    args: args.map(hidden),
    kwargs: new Map(Array.from(kwargs, ([key, value]) => [key, hidden(value)])),
  };
}

/** Runs the minion's schedule, with or without a master. */
export class ScheduleKeeper {
  readonly #parts: Parts;
  readonly #scheduler: Scheduler;
  readonly #paths: ReturnType<typeof dutyPaths>;
  /** As on disk. A cursor gets there only once its run is in the journal, or is on record as missed. */
  readonly #stored: Map<string, StoredCursor>;
  readonly #kept = new Map<string, Kept>();
  #isFirstUpdate = true;
  #storeProblem = "";

  constructor(parts: Parts, scheduler: Scheduler) {
    this.#parts = parts;
    this.#scheduler = scheduler;
    this.#paths = dutyPaths(parts.config.rootDir);
    try {
      this.#stored = readCursors(parts.disk, this.#paths.cursors);
    } catch (error) {
      parts.log.error(
        `${this.#paths.cursors} can't be read, so the schedule starts afresh: ${describeFailure(error)}`,
      );
      this.#stored = new Map();
    }
    parts.signal.addEventListener("abort", () => {
      for (const { timer } of this.#kept.values()) timer?.cancel();
    });
  }

  /** Gives the refusals. */
  update(duties: Duties, pillar: Dict | undefined): string[] {
    const all = duties.all();
    const { entries, refusals } = readSchedule(all, minionRules(pillar, this.#parts.host.grains()));
    const before = new Map(this.#kept);
    for (const { timer } of before.values()) timer?.cancel();
    this.#kept.clear();
    // Until the pillar is known, any name may be one of its entries.
    for (const name of this.#stored.keys()) if (pillar && !all.has(name)) this.#stored.delete(name);
    for (const each of entries) {
      const isFromPillar = duties.isFromPillar(each.name);
      const entry = { ...each, recordedCall: isFromPillar ? withoutValues(each.call) : undefined };
      if (entry.isEnabled)
        this.#kept.set(entry.name, this.#take(entry, before.get(entry.name), isFromPillar));
      // Switched on again, it starts afresh.
      else this.#note(entry.name, { timing: "" });
      this.#heed(entry, duties.requestFor(entry.name));
    }
    this.#isFirstUpdate = false;
    void this.#store();
    for (const kept of this.#kept.values()) this.#advance(kept);
    return refusals;
  }

  #take(entry: Kept["entry"], known: Kept | undefined, isFromPillar: boolean): Kept {
    const timing = timingOf(entry);
    if (known?.timing === timing) return Object.assign(known, { entry });
    const now = this.#parts.clock.wall();
    const stored = this.#stored.get(entry.name);
    const cursor = stored?.timing === timing ? stored.cursor : now;
    this.#note(entry.name, { timing, cursor });
    const { everyMs } = entry.timetable;
    const isNewInConfig = this.#isFirstUpdate && !isFromPillar && !stored;
    if (known || !(entry.runsOnStart ?? (isNewInConfig && everyMs !== undefined)))
      return { entry, timing, cursor };
    if (everyMs !== undefined) return { entry, timing, cursor: Math.min(cursor, now - everyMs) };
    this.#run(entry, {});
    return { entry, timing, cursor };
  }

  #heed(entry: OwnRun, request: number | undefined): void {
    if (request === undefined || request === this.#stored.get(entry.name)?.request) return;
    this.#note(entry.name, { request });
    if (this.#parts.clock.wall() - request <= GRACE_MS) this.#run(entry, {});
  }

  #advance(kept: Kept): void {
    const { clock, config, signal } = this.#parts;
    const { entry, timing } = kept;
    while (!signal.aborted) {
      const now = clock.wall();
      const { cursor, runs, missed, waitUntil } = nextStep(entry, kept.cursor, now, config.id);
      kept.cursor = cursor;
      if (waitUntil !== undefined) {
        kept.timer = clock.after(Math.min(waitUntil - now, LOOK_EVERY_MS), () => this.#advance(kept));
        return;
      }
      if (missed)
        this.#scheduler.recordMissed(
          entry,
          `${describeMissed(missed)}: the minion was not running, or lacked the entry.`,
        );
      if (runs) this.#run(entry, { timing, cursor });
      else void this.#claim(entry.name, { timing, cursor });
    }
  }

  #run(entry: OwnRun, reached: Partial<StoredCursor>): void {
    const { clock, signal } = this.#parts;
    let hasBegun = false;
    const onBegin = (): Promise<void> => {
      hasBegun = true;
      return this.#claim(entry.name, { ...reached, lastRun: clock.wall() });
    };
    // One that is passed over, as for maxrunning, is not due again.
    void this.#scheduler
      .run(entry, onBegin)
      .then(() => (hasBegun || signal.aborted ? undefined : this.#claim(entry.name, reached)));
  }

  async #claim(name: string, change: Partial<StoredCursor>): Promise<void> {
    const stored = this.#stored.get(name);
    // The entry may have changed while its run was being prepared.
    if (!stored || (change.timing ?? stored.timing) !== stored.timing) return;
    const kept = this.#kept.get(name);
    const isRapid = (kept?.entry.timetable.everyMs ?? STORE_EVERY_MS) < STORE_EVERY_MS;
    if (isRapid && Math.abs((change.cursor ?? stored.cursor) - stored.cursor) < STORE_EVERY_MS) return;
    // Claims may arrive out of order, and only a step of the clock may take a cursor back.
    const cursor = Math.min(Math.max(change.cursor ?? 0, stored.cursor), kept?.cursor ?? stored.cursor);
    this.#note(name, { ...change, cursor });
    await this.#store();
  }

  #note(name: string, change: Partial<StoredCursor>): void {
    this.#stored.set(name, { timing: "", cursor: 0, ...this.#stored.get(name), ...change });
  }

  /** Never rejects: an entry that frees the disk must run on a full one. */
  async #store(): Promise<void> {
    const { disk, log } = this.#parts;
    let problem = "";
    try {
      writeCursors(disk, this.#paths.cursors, this.#stored);
      await disk.sync(this.#paths.folder);
    } catch (error) {
      problem = `${this.#paths.cursors} can't be written, so a restart may repeat a run: ${describeFailure(error)}`;
      if (problem !== this.#storeProblem) log.error(problem);
    }
    this.#storeProblem = problem;
  }
}
