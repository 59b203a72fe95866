import { type Cursor, type Route, readMessage, route } from "../../../libs/bus/index.ts";
import {
  FOLLOW_WAIT_MS,
  followJob,
  PART_BYTES,
  type ReplyOf,
  RequestError,
  readEpoch,
  readJobMessage,
  subjectOf,
  subjects,
} from "../../../libs/protocol/index.ts";
import type { TrackedJob } from "../state/job-table.ts";
import type { JobTrail } from "../state/job-trails.ts";
import type { Term } from "../term.ts";

/** News of an open job waits this long for more, so that a ping takes one reply and a large job takes few. */
const GATHER_MS = 10;
/** Nobody reads thousands of returns as they come, and each reply has its cost. */
const LARGE_GATHER_MS = 100;
const LARGE_FROM_MINIONS = 500;
const MAX_ENTRIES = 2000;
/** The publication alone tells its follower little, so on a busy master too it waits for the first answer. */
const FIRST_ANSWER_MS = 200;

/** Gives each follower the entries of its own job, as the log holds them. */
export function followerRoutes(term: Term): Route[] {
  const { epoch, state, followed, clock, signal } = term;
  const { trails } = followed;
  const waits = new Set<() => void>();
  signal.addEventListener("abort", () => {
    for (const end of waits) end();
  });

  function wait(trail: JobTrail, longestMs: number, isOver: () => boolean): Promise<void> | void {
    if (isOver() || signal.aborted) return;
    return new Promise((resolve) => {
      const check = (): void => void (isOver() && end());
      const end = (): void => {
        timer.cancel();
        trail.watchers.delete(check);
        waits.delete(end);
        resolve();
      };
      const timer = clock.after(longestMs, end);
      trail.watchers.add(check);
      waits.add(end);
    });
  }

  function batchFrom(start: number, job: TrackedJob, { cursors }: JobTrail): ReplyOf<typeof followJob> {
    const entries = [];
    let bytes = 0;
    for (const { sequence, time } of cursors.slice(start, start + MAX_ENTRIES)) {
      const content = trails.contentAt(sequence);
      entries.push({ sequence, time, content });
      bytes += content?.payload.length ?? 0;
      if (bytes >= PART_BYTES) break;
    }
    const batch = { epoch, fromStart: start === 0, entries };
    if (start + entries.length < cursors.length) return { ...batch, standing: "behind" };
    return { ...batch, standing: job.state.isClosed ? "closed" : "open", asOf: trails.latest };
  }

  return [
    route(readEpoch, () => ({ epoch })),
    route(followJob, async ({ jid, after }) => {
      // A master that was deposed must not deny its successor's job.
      if (!state.jobs.get(jid)) await followed.catchUpOnFacts();
      const job = state.jobs.get(jid);
      const trail = job && trails.of(job);
      if (!trail) return { epoch, standing: job ? "trimmed" : "unknown" } as const;
      const start = startAfter(trail, after);
      const unsent = (): number => trail.cursors.length - start;
      if (start === 0) await wait(trail, FIRST_ANSWER_MS, () => job.state.isClosed || unsent() > 1);
      await wait(trail, FOLLOW_WAIT_MS, () => job.state.isClosed || unsent() > 0);
      const gatherMs = job.state.runs.size < LARGE_FROM_MINIONS ? GATHER_MS : LARGE_GATHER_MS;
      await wait(trail, gatherMs, () => job.state.isClosed || unsent() === 0 || unsent() >= MAX_ENTRIES);
      if (signal.aborted) throw new RequestError("unavailable", "The master's term has ended.");
      return batchFrom(start, job, trail);
    }),
    route(readJobMessage, async ({ jid, sequence }) => {
      const job = state.jobs.get(jid);
      const trail = job && trails.of(job);
      if (!trail) return {};
      if (trail.indexOf(sequence) >= 0)
        return { message: await readMessage(term.connection, { seq: sequence }) };
      const claimant = trail.claimantOf(sequence);
      if (claimant === undefined) return {};
      // A minion can name any sequence as a part of its return.
      const message = await readMessage(term.connection, { seq: sequence });
      return message?.subject === (claimant ? subjectOf("part", claimant) : subjects.masterPart)
        ? { message }
        : {};
    }),
  ];
}

/** A broker that lost its tail reuses sequences, so a cursor counts only if its time agrees too. */
function startAfter(trail: JobTrail, after: Cursor | undefined): number {
  if (!after) return 0;
  const index = trail.indexOf(after.sequence);
  return trail.cursors[index]?.time === after.time ? index + 1 : 0;
}
