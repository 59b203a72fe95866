import { type Route, route } from "../../../libs/bus/index.ts";
import {
  askForRoom,
  isConnected,
  type JobState,
  type LogEntry,
  type RequestOf,
} from "../../../libs/protocol/index.ts";
import { HIGH_WATER } from "../room/log-room.ts";
import type { Term } from "../term.ts";

/** The share of the log's limit that one job's returns may take together. */
const JOB_SHARE = 1 / 4;
/** Many jobs run at once, so no return takes more of the limit than this without asking. */
const UNASKED_SHARE = 1 / 256;
/** Enough for a return that only says why it is not stored. */
const LEAST_UNASKED_BYTES = 2048;
/** A minion that has sent no part for this long holds no room. It asks again on each connection. */
const GRANT_IDLE_MS = 120_000;
/** More than a minion sends at once. */
const MAX_GRANTS_PER_MINION = 4;

const limitOf = (term: Term): number => term.room.limit.bytes;

/** Half of a job's budget is shared out beforehand, and the rest goes to those who ask first. */
export function unaskedBytes(term: Term, job: JobState): number {
  const share = Math.min(JOB_SHARE / 2 / job.runs.size, UNASKED_SHARE);
  return Math.max(Math.floor(limitOf(term) * share), LEAST_UNASKED_BYTES);
}

interface Grants {
  /** By jid, the bytes that are not in the log yet. */
  readonly unstored: Map<string, number>;
  activeAt: number;
}

/** Gives large returns room in the log, so that no job can fill it. */
export class ReturnBudget {
  readonly #term: Term;
  /** What each job's minions were granted beyond their shares. */
  readonly #spent = new WeakMap<JobState, { total: number; readonly byMinion: Map<string, number> }>();
  readonly #grants = new Map<string, Grants>();

  constructor(term: Term) {
    this.#term = term;
  }

  routes(): Route[] {
    return [
      route(askForRoom, async (request, { name: minion }) => {
        const info = await this.#term.followed.catchUp();
        this.#term.room.measure(info);
        return { refusal: this.grant(minion, request, info.state.bytes) };
      }),
    ];
  }

  /** Gives `undefined` if the return may be stored, or else why not. Asked again, it counts the return once. */
  grant(
    minion: string,
    { jid, bytes, storedBytes }: RequestOf<typeof askForRoom>,
    logBytes: number,
  ): string | undefined {
    const term = this.#term;
    const limit = limitOf(term);
    this.#grants.get(minion)?.unstored.delete(jid);
    // A scheduled job, or one that is long closed, has the budget to itself.
    const known = term.state.jobs.get(jid)?.state;
    const job = known?.runs.has(minion) ? known : undefined;
    const share = job ? unaskedBytes(term, job) : 0;
    const spent = (job && this.#spent.get(job)) ?? { total: 0, byMinion: new Map<string, number>() };
    const beyondShare = Math.max(bytes - share, 0);
    const total = spent.total - (spent.byMinion.get(minion) ?? 0) + beyondShare;
    const budget = Math.floor(limit * JOB_SHARE);
    if (beyondShare > 0 && total + share * (job?.runs.size ?? 0) > budget)
      return `one job's returns may take ${budget} bytes together, ${100 * JOB_SHARE}% of ${term.room.limit.setBy}`;
    const coming = Math.max(bytes - storedBytes, 0);
    if (beyondShare > 0 && logBytes + this.#promisedBytes() + coming >= limit * HIGH_WATER)
      return `it would fill the event log beyond ${100 * HIGH_WATER}% of ${term.room.limit.setBy}`;
    spent.total = total;
    spent.byMinion.set(minion, beyondShare);
    if (job) this.#spent.set(job, spent);
    this.#promise(minion, jid, coming);
    return undefined;
  }

  #promise(minion: string, jid: string, bytes: number): void {
    const unstored = this.#grants.get(minion)?.unstored ?? new Map<string, number>();
    unstored.set(jid, bytes);
    for (const oldest of unstored.keys()) if (unstored.size > MAX_GRANTS_PER_MINION) unstored.delete(oldest);
    this.#grants.set(minion, { unstored, activeAt: this.#term.now() });
  }

  #promisedBytes(): number {
    const now = this.#term.now();
    let total = 0;
    for (const [minion, { unstored, activeAt }] of this.#grants) {
      if (unstored.size === 0 || now - activeAt > GRANT_IDLE_MS) this.#grants.delete(minion);
      else if (isConnected(this.#term.state.presence.of(minion)))
        for (const bytes of unstored.values()) total += bytes;
    }
    return total;
  }

  /** What has reached the log counts in its size, and so not as promised. */
  observe({ event, name }: LogEntry, bytes: number): void {
    const grants = this.#grants.get(name);
    if (!grants) return;
    if (event.type === "returned" || event.type === "scheduled") grants.unstored.delete(event.jid);
    if (event.type !== "ignored") return;
    // A part doesn't name its job.
    const [jid, left = 0] = Array.from(grants.unstored).find(([, each]) => each > 0) ?? [];
    if (jid !== undefined) grants.unstored.set(jid, Math.max(left - bytes, 0));
    grants.activeAt = this.#term.now();
  }
}
