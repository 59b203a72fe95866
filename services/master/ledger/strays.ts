import type { JobEvent, JobState, LogEntry } from "../../../libs/protocol/index.ts";

/** The jobs that the master holds. */
export interface HeldJobs {
  get(jid: string): { readonly state: JobState } | undefined;
}

const MAX_STRAYS = 200_000;

/**
 * Minions' events that count for nothing because they stand in the log ahead of their release. That happens when
 * a minion sends its return again before the master has written the job back.
 */
export class Strays {
  /** The latest of each type, for each run. */
  readonly #strays = new Map<string, { jid: string; minion: string; sequence: number }>();
  readonly #restoredJids = new Set<string>();

  note({ event: { type, jid }, name: minion, sequence }: LogEntry<JobEvent>, jobs: HeldJobs): void {
    const key = `${jid} ${type} ${minion}`;
    if (isReleased(jobs, jid, minion)) this.#strays.delete(key);
    else this.#strays.set(key, { jid, minion, sequence });
    if (this.#strays.size > MAX_STRAYS) this.#strays.delete(this.#strays.keys().next().value ?? "");
  }

  noteRestored(jid: string): void {
    this.#restoredJids.add(jid);
  }

  /** The sequences of those whose release has been written back since, in order. */
  due(jobs: HeldJobs): number[] {
    return Array.from(this.#strays.values())
      .filter(({ jid, minion }) => this.#restoredJids.has(jid) && isReleased(jobs, jid, minion))
      .map(({ sequence }) => sequence)
      .sort((a, b) => a - b);
  }
}

function isReleased(jobs: HeldJobs, jid: string, minion: string): boolean {
  return jobs.get(jid)?.state.runs.get(minion)?.startBy !== undefined;
}
