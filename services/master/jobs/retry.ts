import {
  type Call,
  isOpen,
  type Outcome,
  type Principal,
  type previewRetry,
  provablyNeverRan,
  type ReplyOf,
  RequestError,
  type RequestOf,
  type retryJob,
  type StoredJob,
} from "../../../libs/protocol/index.ts";
import { argumentsOf, MASK, textsIn } from "../../../libs/secrets/index.ts";
import type { Term } from "../term.ts";
import { Attempts } from "./attempts.ts";
import { findPublication } from "./find-publication.ts";
import { publish } from "./publish.ts";

/**
 * Decides who gets a job again, and publishes that. No other retry may run meanwhile. The write is the master's
 * compare-and-set, so a decision of a master that has lost the lead comes to nothing.
 */
export async function retry(
  term: Term,
  { ticket, jid, also, timeoutSeconds, stream }: RequestOf<typeof retryJob>,
  caller: Principal,
): Promise<ReplyOf<typeof retryJob>> {
  await term.followed.catchUp();
  const earlier = await findPublication(term, ticket.jid);
  if (earlier) return { sequence: earlier.sequence, minions: earlier.published.roster, leftOut: [] };
  const known = await new Attempts(term).of(jid).catch((error: unknown) => {
    if (error instanceof RequestError && error.code === "unavailable") return error;
    throw error;
  });
  if (known instanceof RequestError) return { undecidable: known.message };
  const { job, outcomes } = known;
  if (job.orchestration)
    throw new RequestError("refused", `Job ${jid} is an orchestration. Use state.orchestrate_resume ${jid}.`);
  const minions: string[] = [];
  const objections = new Map<string, string[]>();
  for (const [minion, outcome] of outcomes) {
    const objection = term.state.accepted.has(minion) ? objectionTo(outcome, also) : "not accepted";
    if (objection === undefined) minions.push(minion);
    else if (outcome !== "succeeded") {
      if (!objections.has(objection)) objections.set(objection, []);
      objections.get(objection)?.push(minion);
    }
  }
  const leftOut = Array.from(objections, ([reason, ids]) => ({ reason, minions: ids }));
  if (minions.length === 0) return { minions, leftOut };
  const request = {
    ticket,
    target: { type: "list", expr: minions },
    calls: callsToRepeat(term, job),
    // A scheduled job has a timeout of 0.
    timeoutSeconds: timeoutSeconds ?? (job.timeoutSeconds || undefined),
    queueSeconds: job.queueSeconds,
    jobTimeoutSeconds: job.jobTimeoutSeconds,
    batch: job.batch && { ...job.batch, sizes: job.batch.sizes.join(",") },
    stream,
    retryOf: jid,
  };
  return { sequence: (await publish(term, request, caller)).sequence, minions, leftOut };
}

export async function countRetriable(term: Term, jid: string): Promise<ReplyOf<typeof previewRetry>> {
  await term.followed.catchUp();
  const counts: Partial<Record<Outcome, number>> = {};
  for (const [minion, outcome] of (await new Attempts(term).of(jid)).outcomes)
    if (term.state.accepted.has(minion)) counts[outcome] = (counts[outcome] ?? 0) + 1;
  return { counts };
}

/** An older jobcache drops the seal, and the masks must never run in the secrets' place. */
function callsToRepeat(term: Term, job: StoredJob): Call[] {
  const texts = job.sealedCalls ? [] : textsIn(argumentsOf(job.calls));
  if (!texts.some((text) => text.includes(MASK))) return term.secrets.realCalls(job);
  throw new RequestError(
    "refused",
    `The arguments of job ${job.jid} hold ${MASK}, and the history lacks what that stands for. Publish it anew.`,
  );
}

function objectionTo(outcome: Outcome, also: readonly Outcome[]): string | undefined {
  if (provablyNeverRan(outcome) || also.includes(outcome)) return undefined;
  return isOpen(outcome) ? `still ${outcome}` : `${outcome} (add ${outcome}=True to run it there again)`;
}
