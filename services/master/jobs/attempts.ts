import { type FoundJob, HISTORY_WAIT_MS, lookUp, UnknownJobError } from "../../../libs/client/look-up.ts";
import {
  type Lag,
  listJobs,
  MAX_LISTED_JOBS,
  type Outcome,
  provablyNeverRan,
  RequestError,
  type Requester,
  type StoredJob,
} from "../../../libs/protocol/index.ts";
import { historyOf } from "../requester.ts";
import type { JobTable } from "../state/job-table.ts";
import type { Term } from "../term.ts";

type Attempt = Pick<StoredJob, "jid" | "retryOf" | "publishedAt">;

function stale(): RequestError {
  return new RequestError(
    "unavailable",
    "The job cache can't yet say who has run the job, so nothing was published. See brine-run manage.doctor.",
  );
}

/**
 * What a job and its retries have done so far. The master's own word counts for the jobs that it still holds.
 * The history gives the rest, and is believed only if its database holds all that the master has read of the log.
 */
export class Attempts {
  readonly #history: Requester;
  readonly #held: JobTable;
  readonly #position: number;

  constructor(term: Term) {
    this.#history = historyOf(term);
    this.#held = term.state.jobs;
    this.#position = term.followed.reader.position;
  }

  /** The job, and each roster minion's outcome in the last later attempt that may have run there, or else in the job. */
  async of(jid: string): Promise<{ job: FoundJob; outcomes: Map<string, Outcome> }> {
    const job = await this.#find(jid);
    if (!job) throw new UnknownJobError(jid);
    const outcomes = this.#heldOutcomes(jid) ?? storedOutcomes(job);
    for (const attempt of await this.#laterAttempts(job)) {
      for (const [minion, outcome] of await this.#outcomesOf(attempt)) {
        if (outcomes.has(minion) && !provablyNeverRan(outcome)) outcomes.set(minion, outcome);
      }
    }
    return {
      job,
      outcomes: new Map(job.runs.map((run) => [run.minion, outcomes.get(run.minion) ?? run.outcome])),
    };
  }

  /** The jids of the job's whole family that were published after it, in that order. */
  async #laterAttempts(job: FoundJob): Promise<string[]> {
    let first = job;
    while (first.retryOf !== undefined) {
      const earlier = await this.#find(first.retryOf, { minion: "" });
      if (!earlier || earlier.jid >= first.jid) break;
      first = earlier;
    }
    const functions = job.calls.slice(0, 1).map(({ fun }) => fun.replace(/[*?[]/g, "[$&]"));
    const request = { functions, from: first.publishedAt, limit: MAX_LISTED_JOBS };
    const listed = this.#believed(await this.#history.ask(listJobs, request, HISTORY_WAIT_MS));
    if (listed.more) throw stale();
    const held = this.#held.retries.map(({ published, publishedAt }) => ({ ...published, publishedAt }));
    // By time, since jids follow the order of tickets, which two retries at once may use in either order.
    const candidates: Attempt[] = [...listed.jobs, ...held].sort((a, b) => a.publishedAt - b.publishedAt);
    const family = new Set([first.jid, first.retryOf ?? first.jid]);
    const later = new Set<string>();
    for (const { jid, retryOf = "", publishedAt } of candidates) {
      if (!family.has(retryOf)) continue;
      family.add(jid);
      if (jid !== job.jid && publishedAt >= job.publishedAt) later.add(jid);
    }
    return [...later];
  }

  async #outcomesOf(jid: string): Promise<Map<string, Outcome>> {
    const held = this.#heldOutcomes(jid);
    if (held) return held;
    const stored = await this.#find(jid);
    if (!stored) throw stale();
    return storedOutcomes(stored);
  }

  #heldOutcomes(jid: string): Map<string, Outcome> | undefined {
    const runs = this.#held.get(jid)?.state.runs;
    return runs && new Map(Array.from(runs, ([minion, { outcome }]) => [minion, outcome]));
  }

  async #find(jid: string, parts = {}): Promise<FoundJob | undefined> {
    return this.#believed(await lookUp(this.#history, jid, parts)).job;
  }

  /** An older jobcache whose database was restored beneath it reports no lag, until its next write shows it the cursor. */
  #believed<Reply extends { lag?: Lag | undefined; asOf?: number | undefined }>(reply: Reply): Reply {
    if (reply.lag || (reply.asOf ?? 0) < this.#position) throw stale();
    return reply;
  }
}

function storedOutcomes({ runs }: FoundJob): Map<string, Outcome> {
  return new Map(runs.map(({ minion, outcome }) => [minion, outcome]));
}
