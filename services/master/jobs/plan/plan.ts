import type { MinionPresence, Published, Release, Run, Verdict } from "../../../../libs/protocol/index.ts";
import type { Warrant } from "../../keys/retirement.ts";
import type { LostTime } from "../../stalls.ts";

export interface PlannedJob {
  readonly published: Pick<Published, "timeoutSeconds" | "queueSeconds" | "batch" | "orchestration"> &
    Warrant;
  readonly publishedAt: number;
  readonly runs: ReadonlyMap<string, Run>;
  readonly cancelledBy?: string | undefined;
}

/** Times are on the master's clock, but those in runs, in presence, `publishedAt` and `lastStartAt` are the log's. */
export interface Circumstances {
  readonly now: number;
  /** All that the log held at this time has been read, so only what was due by then is decided. */
  readonly heardUntil: number;
  /** When this master took the lead. */
  readonly leadingSince: number;
  readonly epoch: string;
  /** A broker takes a new id each time it starts. */
  readonly broker: string;
  readonly lastStartAt: number;
  /** Minions that said `started` too late to begin, and ask for a new deadline. */
  readonly waiting: ReadonlySet<string>;
  /** For a minion to come back after its connection ended. */
  readonly breakGraceMs: number;
  /** For a minion that was stopped to be started again. */
  readonly restartGraceMs: number;
  /** For a minion to come back after its broker went away. */
  readonly reconnectGraceMs: number;
  /** For which a lost minion keeps its place in a batch. */
  readonly lostGraceMs: number;
  presenceOf(minion: string): MinionPresence;
  /** Why a change of keys or operators bars the job from the minion, if one does. */
  withdrawalOf?(job: Warrant, minion: string): string | undefined;
  /** A time of the log's, on the master's clock. */
  timeOf(logTime: number): number;
  lostSince(time: number): LostTime;
}

/** Why the job may not be sent to the minion any more, if so. */
export function barOf(
  { published, cancelledBy }: PlannedJob,
  minion: string,
  circumstances: Circumstances,
): string | undefined {
  if (cancelledBy !== undefined) return `${cancelledBy} cancelled the job`;
  return circumstances.withdrawalOf?.(published, minion);
}

/** One step of one job, as it is put together. */
export class Plan {
  readonly circumstances: Circumstances;
  readonly released: string[] = [];
  readonly verdicts = new Map<string, Verdict>();
  wakeAt = Number.POSITIVE_INFINITY;
  readonly #renewed = { minions: [] as string[], startBy: 0, renewal: 0 };

  constructor(circumstances: Circumstances) {
    this.circumstances = circumstances;
  }

  /** If the time is still to come, the job is looked at again then. */
  hasCome(time: number): boolean {
    if (time <= this.circumstances.heardUntil) return true;
    this.wakeAt = Math.min(this.wakeAt, time);
    return false;
  }

  renew(minion: string, run: Run, startBy: number): void {
    const renewed = this.#renewed;
    renewed.minions.push(minion);
    renewed.startBy = Math.max(renewed.startBy, startBy);
    renewed.renewal = Math.max(renewed.renewal, (run.grant?.renewal ?? 0) + 1);
  }

  /** A step has one release, so all in it get the latest deadline that any is due. */
  release(timeoutMs: number): Release | undefined {
    const { now, epoch, broker } = this.circumstances;
    const { minions, startBy, renewal } = this.#renewed;
    if (minions.length + this.released.length === 0) return undefined;
    return {
      minions: [...this.released, ...minions],
      startBy: this.released.length > 0 ? now + timeoutMs : startBy,
      by: { epoch, at: now, broker },
      renewal: renewal || undefined,
    };
  }

  settle(minion: string, verdict: Omit<Verdict, "minions">): void {
    const key = `${verdict.outcome} ${verdict.instance} ${verdict.session} ${verdict.reason}`;
    const shared = this.verdicts.get(key);
    if (shared) shared.minions.push(minion);
    else this.verdicts.set(key, { ...verdict, minions: [minion] });
  }
}
