import type { KeyedJob, LogEntry, Published } from "../../../libs/protocol/index.ts";

const KEEP_MS = 24 * 3_600_000;
/** They ride in the checkpoint. Counting by author keeps one from pushing out another's. */
export const MAX_KEYS_PER_AUTHOR = 10_000;

export const ownerOf = ({ via = "", user }: Pick<Published, "via" | "user">): string => `${via}/${user}`;

/** The jobs that were published under an idempotency key. They outlast the job table's, and need no database. */
export class KeyedJobs {
  /** Each author's by their keys, in the log's order. */
  readonly #byOwner = new Map<string, Map<string, KeyedJob>>();

  find(owner: string, key: string): KeyedJob | undefined {
    return this.#byOwner.get(owner)?.get(key);
  }

  list(): KeyedJob[] {
    return Array.from(this.#byOwner.values()).flatMap((jobs) => Array.from(jobs.values()));
  }

  add(job: KeyedJob): void {
    const jobs = this.#byOwner.get(job.owner) ?? new Map<string, KeyedJob>();
    this.#byOwner.set(job.owner, jobs.set(job.key, job));
    const [oldest = ""] = jobs.keys();
    if (jobs.size > MAX_KEYS_PER_AUTHOR) jobs.delete(oldest);
  }

  apply({ event, sequence, time }: LogEntry): void {
    if (event.type !== "published") return;
    this.#forgetBefore(time - KEEP_MS);
    if (event.idempotency)
      this.add({ ...event.idempotency, owner: ownerOf(event), jid: event.jid, sequence, time });
  }

  #forgetBefore(cutoff: number): void {
    for (const [owner, jobs] of this.#byOwner) {
      for (const { key, time } of jobs.values()) {
        if (time >= cutoff) break;
        jobs.delete(key);
      }
      if (jobs.size === 0) this.#byOwner.delete(owner);
    }
  }
}
