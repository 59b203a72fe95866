import {
  type cancelJob,
  isConnected,
  lookUpJob,
  type ReplyOf,
  RequestError,
  type RequestOf,
  type Run,
} from "../../../libs/protocol/index.ts";
import { historyOf } from "../requester.ts";
import { mayBeAlive } from "../state/kill-orders.ts";
import type { Term } from "../term.ts";
import type { Supervisor } from "./supervisor.ts";

type Reply = ReplyOf<typeof cancelJob>;
type Runs = ReadonlyMap<string, Run>;

const NOTHING: Reply = { wasOpen: false, skipped: [], underWay: [] };

/** Records the order. The supervisor then skips those not yet sent the job, and the courier sends the kills. */
export async function cancel(
  term: Term,
  supervisor: Supervisor,
  { jid, kill }: RequestOf<typeof cancelJob>,
  user: string,
): Promise<Reply> {
  const { state, followed, writer } = term;
  await followed.catchUpOnFacts();
  const job = state.jobs.get(jid);
  if (job) await followed.catchUpOnJob(job.state);
  const wasOpen = job?.state.isClosed === false;
  if (!wasOpen && !kill) return NOTHING;
  const runs = job?.state.runs ?? (await storedRuns(term, jid));
  if (runs instanceof RequestError) return { ...NOTHING, undecidable: runs.message };
  if (kill) {
    // The unsent are named too: a release may reach the log before this event does.
    const minions = minionsWhose(runs, mayBeAlive);
    if (minions.length === 0) return NOTHING;
    await writer.writeFenced({ type: "cancelled", jid, user, kill: minions });
  } else if (job?.state.cancelledBy === undefined) await writer.writeFenced({ type: "cancelled", jid, user });
  const alive = new Set(minionsWhose(runs, mayBeAlive));
  if (job) await supervisor.advance(job);
  const skipped = minionsWhose(runs, ({ outcome }) => wasOpen && outcome === "skipped");
  for (const minion of skipped) alive.delete(minion);
  if (!kill || job?.state.published.orchestration)
    return { wasOpen, skipped, underWay: [...alive].filter((id) => runs.get(id)?.outcome !== "lost") };
  const isInReach = (minion: string): boolean => state.accepted.has(minion) && !runs.get(minion)?.interrupted;
  const underWay = [...alive].filter(isInReach);
  return {
    wasOpen,
    skipped,
    underWay,
    away: underWay.filter((minion) => !isConnected(state.presence.of(minion))),
    outOfReach: [...alive].filter((minion) => !isInReach(minion)),
  };
}

function minionsWhose(runs: Runs, holds: (run: Run) => boolean): string[] {
  return Array.from(runs).flatMap(([minion, run]) => (holds(run) ? minion : []));
}

/** The master forgets a closed job, which may still run where it is `lost`. */
async function storedRuns(term: Term, jid: string): Promise<Runs | RequestError> {
  try {
    const { job } = await historyOf(term).ask(lookUpJob, { jid, interruptions: true });
    return new Map(job?.runs.map((run) => [run.minion, run]));
  } catch (error) {
    if (error instanceof RequestError) return error;
    throw error;
  }
}
