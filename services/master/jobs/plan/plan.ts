import type { MinionPresence, Published, Run, Verdict } from "../../../../libs/protocol/index.ts";
import type { Warrant } from "../../keys/retirement.ts";

export interface PlannedJob {
  readonly published: Pick<Published, "timeoutSeconds" | "queueSeconds" | "batch"> & Warrant;
  readonly publishedAt: number;
  readonly runs: ReadonlyMap<string, Run>;
  readonly cancelledBy?: string | undefined;
}

export interface Circumstances {
  readonly now: number;
  /** When this master took the lead. */
  readonly leadingSince: number;
  readonly lastStartAt: number;
  readonly reconnectGraceMs: number;
  readonly lostGraceMs: number;
  presenceOf(minion: string): MinionPresence;
  /** Why a change of keys or operators bars the job from the minion, if one does. */
  withdrawalOf?(job: Warrant, minion: string): string | undefined;
}

/** One step of one job, as it is put together. */
export class Plan {
  readonly circumstances: Circumstances;
  readonly released: string[] = [];
  readonly verdicts = new Map<string, Verdict>();
  wakeAt = Number.POSITIVE_INFINITY;

  constructor(circumstances: Circumstances) {
    this.circumstances = circumstances;
  }

  /** If the time is still to come, the job is looked at again then. */
  hasCome(time: number): boolean {
    if (time <= this.circumstances.now) return true;
    this.wakeAt = Math.min(this.wakeAt, time);
    return false;
  }

  /** Why the job may not be sent to the minion any more, if so. */
  barOf({ published, cancelledBy }: PlannedJob, minion: string): string | undefined {
    if (cancelledBy !== undefined) return `${cancelledBy} cancelled the job`;
    return this.circumstances.withdrawalOf?.(published, minion);
  }

  settle(minion: string, verdict: Omit<Verdict, "minions">): void {
    const key = `${verdict.outcome} ${verdict.instance} ${verdict.session} ${verdict.reason}`;
    const shared = this.verdicts.get(key);
    if (shared) shared.minions.push(minion);
    else this.verdicts.set(key, { ...verdict, minions: [minion] });
  }
}
