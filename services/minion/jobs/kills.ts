import type { ActiveJob } from "./active-job.ts";

const REMEMBERED = 256;

/** The master's kills. One may come before its job does, and each comes until the job's end is in the log. */
export class Kills {
  /** By jid, oldest first. */
  readonly #causes = new Map<string, string>();
  readonly #ended = new WeakSet<ActiveJob>();

  note(jid: string, user: string): void {
    if (!this.#causes.has(jid)) this.#causes.set(jid, `${user} cancelled it (jobs.cancel)`);
    const [oldest] = this.#causes.keys();
    if (oldest !== undefined && this.#causes.size > REMEMBERED) this.#causes.delete(oldest);
  }

  /** Ends the job if a kill names it. It does so once, since a second signal would cut the job's grace short. */
  enforce(job: ActiveJob | undefined): void {
    const cause = job && this.#causes.get(job.jid);
    if (!job || !cause || this.#ended.has(job)) return;
    this.#ended.add(job);
    job.terminate(cause);
  }
}
