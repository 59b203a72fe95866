import * as v from "valibot";
import { isOwnJob, seesJob } from "../../../libs/access/index.ts";
import { HISTORY_WAIT_MS, lookUp } from "../../../libs/client/look-up.ts";
import { type Method, type Published, RequestError, type User } from "../../../libs/protocol/index.ts";
import { historyOf } from "../requester.ts";
import type { Term } from "../term.ts";
import { viewOf } from "./scope.ts";

/** The reply stays in the wire's form, so no return is decoded here. */
const unreadReply = v.looseObject({ isFiltered: v.optional(v.boolean()) });

/** Asks the jobcache for a user, who can't reach it. It answers with only what they may see. */
export async function relayHistory<Request extends object>(
  term: Term,
  user: User,
  method: Method<Request, unknown>,
  request: Request,
): Promise<Record<string, unknown>> {
  const view = await viewOf(term, user);
  const reply = await historyOf(term).ask(
    { ...method, reply: unreadReply },
    { ...request, view },
    HISTORY_WAIT_MS,
  );
  if (reply.isFiltered) return reply;
  throw new RequestError(
    "refused",
    "The jobcache can't limit this answer to what you may see. Ask an admin to upgrade it.",
  );
}

/** How a job stands to a user: `covered` is another's job that their rules would let them publish. */
export type Standing = "own" | "covered" | "hidden" | "unknown";

const isOwn = ({ name, via }: User, job: Pick<Published, "user" | "via">): boolean =>
  isOwnJob({ user: name, via }, job);

/** Among the jobs that the master still holds. */
export async function heldStanding(term: Term, user: User, jid: string): Promise<Standing> {
  if (!term.state.jobs.get(jid)) await term.followed.catchUpOnFacts();
  const job = term.state.jobs.get(jid)?.state.published;
  if (!job) return "unknown";
  if (isOwn(user, job)) return "own";
  return seesJob(await viewOf(term, user), job) ? "covered" : "hidden";
}

export async function standingOf(term: Term, user: User, jid: string): Promise<Standing> {
  const held = await heldStanding(term, user, jid);
  if (held !== "unknown") return held;
  const { job } = await lookUp(historyOf(term), jid, {});
  if (!job) return "unknown";
  if (isOwn(user, job)) return "own";
  const roster = job.runs.map(({ minion }) => minion);
  return seesJob(await viewOf(term, user), { ...job, roster }) ? "covered" : "hidden";
}

export const isVisible = (standing: Standing): boolean => standing === "own" || standing === "covered";
