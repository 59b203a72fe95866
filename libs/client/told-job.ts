import type { Cursor } from "../bus/index.ts";
import {
  hasReturned,
  isJobEntry,
  isOpen,
  isUnsent,
  JobState,
  type LogEntry,
  OUTCOMES,
  type Outcome,
  type Published,
  type Run,
  type RunResult,
  returnIn,
  rosterOf,
  WAITING,
} from "../protocol/index.ts";
import type { FoundJob } from "./look-up.ts";

export interface RunUpdate {
  readonly minion: string;
  readonly run: Run;
  readonly before: Run;
  /** What the minion returned, on the update that ends its run with a return. */
  readonly result?: RunResult;
}

/** A job as far as it has been followed. */
export interface FollowedJob {
  readonly published: Pick<Published, "jid" | "user" | "calls" | "target" | "batch" | "orchestration">;
  /** One for each minion on the roster. */
  readonly runs: ReadonlyMap<string, Run>;
  readonly counts: Readonly<Record<Outcome, number>>;
  /** No minion is pending, queued or running. */
  readonly isClosed: boolean;
}

/** `entry` caused the updates. It is absent for those that come from the history. */
export type UpdateListener = (updates: RunUpdate[], job: FollowedJob, entry?: Cursor) => Promise<void> | void;

class Tally implements FollowedJob {
  readonly published: FollowedJob["published"];
  readonly runs: Map<string, Run>;
  readonly counts = Object.fromEntries(OUTCOMES.map((outcome) => [outcome, 0])) as Record<Outcome, number>;

  constructor(published: FollowedJob["published"], roster: readonly string[]) {
    this.published = published;
    this.runs = new Map(roster.map((minion) => [minion, WAITING]));
    this.counts.pending = this.runs.size;
  }

  record(update: RunUpdate, untold: RunUpdate[]): void {
    this.runs.set(update.minion, update.run);
    this.counts[update.before.outcome]--;
    this.counts[update.run.outcome]++;
    untold.push(update);
  }

  get isClosed(): boolean {
    return this.counts.pending + this.counts.queued + this.counts.running === 0;
  }
}

/**
 * What a follower has told of one job. The fold may start over, or give way to history, and the listener still
 * hears each change once.
 */
export class ToldJob {
  readonly #jid: string;
  readonly #listener: UpdateListener | undefined;
  #told: Tally | undefined;
  #fold: JobState | undefined;
  #latestTime = 0;
  /** Entries up to this time were folded before the fold started over. */
  #repeatsUntil = 0;
  #mayHaveHeldBack = false;

  constructor(jid: string, listener: UpdateListener | undefined) {
    this.#jid = jid;
    this.#listener = listener;
  }

  /** Absent until something is known of it. */
  get job(): FollowedJob | undefined {
    return this.#told;
  }

  get hasFold(): boolean {
    return this.#fold !== undefined;
  }

  hasReturnOf(minion: string): boolean {
    return hasReturned((this.#told?.runs.get(minion) ?? WAITING).outcome);
  }

  /** The next entry is the job's first. A log that lost its tail may tell another story than before. */
  startOver(): void {
    this.#fold = undefined;
    this.#repeatsUntil = this.#latestTime;
    this.#mayHaveHeldBack = this.#told !== undefined;
  }

  /** The fold is current. Tells what passed for a repeat and was none, as when the broker's clock stepped back. */
  settle(): Promise<void> | void {
    if (!this.#mayHaveHeldBack) return;
    this.#mayHaveHeldBack = false;
    this.#repeatsUntil = 0;
    return this.#tellBeyond(
      Array.from(this.#fold?.runs ?? [], ([minion, run]) => ({ minion, run })),
      false,
    );
  }

  apply(entry: LogEntry): Promise<void> | void {
    if (!isJobEntry(entry) || entry.event.jid !== this.#jid) return;
    const { event, time } = entry;
    const isFirst = !this.#told && event.type === "published";
    if (isFirst) this.#told = new Tally(event, rosterOf(event));
    const updates: RunUpdate[] = [];
    const collect = (minion: string, run: Run, before: Run): void => {
      const told = this.#told?.runs.get(minion) ?? WAITING;
      const result = hasReturned(run.outcome) ? returnIn(entry)?.result : undefined;
      const isRepeat = time <= this.#repeatsUntil && !result;
      if (told === before || (!isRepeat && goesBeyond(run, told)))
        this.#told?.record({ minion, run, before: told, result }, updates);
    };
    if (this.#fold) this.#fold.apply(entry, collect);
    else if (event.type === "published") this.#fold = new JobState({ ...entry, event }, collect);
    this.#latestTime = Math.max(this.#latestTime, time);
    return this.#tell(updates, isFirst, { sequence: entry.sequence, time });
  }

  /** Whether `adopt` would need the values of returns. */
  lacksReturnsOf({ runs }: FoundJob): boolean {
    return runs.some(({ minion, outcome }) => hasReturned(outcome) && !this.hasReturnOf(minion));
  }

  /** Tells what history knows beyond what was told. */
  adopt(stored: FoundJob): Promise<void> | void {
    const isFirst = !this.#told;
    this.#told ??= new Tally(
      stored,
      stored.runs.map(({ minion }) => minion),
    );
    const found = stored.runs.map(({ minion, result, ...run }) => ({
      minion,
      run,
      result: result && { ...result, retcode: run.retcode ?? 0 },
    }));
    return this.#tellBeyond(found, isFirst);
  }

  #tellBeyond(found: readonly Omit<RunUpdate, "before">[], isFirst: boolean): Promise<void> | void {
    const updates: RunUpdate[] = [];
    for (const each of found) {
      const before = this.#told?.runs.get(each.minion);
      if (before && goesBeyond(each.run, before)) this.#told?.record({ ...each, before }, updates);
    }
    return this.#tell(updates, isFirst);
  }

  #tell(updates: RunUpdate[], isFirst: boolean, entry?: Cursor): Promise<void> | void {
    if (this.#told && (updates.length > 0 || isFirst)) return this.#listener?.(updates, this.#told, entry);
  }
}

function stageOf(run: Run): number {
  if (!isOpen(run.outcome)) return 4;
  if (run.outcome === "running") return 3;
  return isUnsent(run) ? Number(run.outcome === "queued") : 2;
}

/** Whether a run from another source, or from a fold that started over, is later than the one that was told. */
function goesBeyond(run: Run, told: Run): boolean {
  if (hasReturned(told.outcome) || hasReturned(run.outcome)) return !hasReturned(told.outcome);
  if (told.outcome === "lost") return run.outcome !== "lost" && stageOf(run) >= 3;
  if (stageOf(run) !== stageOf(told)) return stageOf(run) > stageOf(told);
  if (run.steppedAt !== undefined) return run.steppedAt > (told.steppedAt ?? 0);
  return run.outcome === "pending" && (run.startBy ?? 0) > (told.startBy ?? 0);
}
