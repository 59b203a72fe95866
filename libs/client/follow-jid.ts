import { pause } from "../platform/index.ts";
import {
  hasReturned,
  locateJob,
  OUTCOMES,
  type Outcome,
  RequestError,
  type Run,
  type StoredRun,
  WAITING,
} from "../protocol/index.ts";
import { type FollowedJob, type FollowOptions, JobFollower, type RunUpdate } from "./follow.ts";
import { isJid, lookUp, UnknownJobError } from "./look-up.ts";
import type { Session } from "./session.ts";

const POLL_MS = 500;

/** Follows from the log where the master or the jobcache can say where the job is, and else from history. */
export async function followJid(session: Session, jid: string, options: FollowOptions): Promise<FollowedJob> {
  if (!isJid(jid)) throw new UnknownJobError(jid);
  const sequence = session.mayReadLog ? await locate(session, jid) : undefined;
  if (sequence === undefined) return followHistory(session, jid, options);
  return new JobFollower(session, { jid, sequence }, options, true).follow();
}

async function locate(session: Session, jid: string): Promise<number | undefined> {
  const located = await session.ask(locateJob, { jid }).catch((error: unknown) => {
    if (error instanceof RequestError && error.code === "unavailable") return undefined;
    throw error;
  });
  if (located?.sequence !== undefined) return located.sequence;
  const { job } = await lookUp(session, jid, { minion: "" });
  return job && !job.closed ? job.sequence : undefined;
}

async function followHistory(session: Session, jid: string, options: FollowOptions): Promise<FollowedJob> {
  const runs = new Map<string, Run>();
  const read = async (returns: boolean) => {
    const { job } = await lookUp(session, jid, { returns });
    if (!job) throw new UnknownJobError(jid);
    return job;
  };
  const isNews = (run: StoredRun): boolean => {
    const known = runs.get(run.minion);
    return run.outcome !== known?.outcome || run.startBy !== known.startBy;
  };
  for (;;) {
    options.signal?.throwIfAborted();
    let stored = await read(false);
    if (stored.runs.some((run) => isNews(run) && hasReturned(run.outcome))) stored = await read(true);
    const updates = stored.runs.filter(isNews).map(({ minion, result, ...run }): RunUpdate => {
      const before = runs.get(minion) ?? WAITING;
      runs.set(minion, run);
      return { minion, run, before, result: result && { ...result, retcode: run.retcode ?? 0 } };
    });
    const counts = Object.fromEntries(OUTCOMES.map((outcome) => [outcome, 0])) as Record<Outcome, number>;
    for (const run of runs.values()) counts[run.outcome]++;
    const job = { published: stored, runs, counts, isClosed: stored.closed };
    if (updates.length > 0) await options.onUpdates?.(updates, job);
    if (job.isClosed) return job;
    await pause(session.clock, POLL_MS, options.signal);
  }
}
