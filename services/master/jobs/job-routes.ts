import { SerialQueue, Turns } from "../../../libs/async/index.ts";
import { type Route, route } from "../../../libs/bus/index.ts";
import {
  askToStart,
  cancelJob,
  locateJob,
  previewRetry,
  publishJob,
  RequestError,
  resolveTarget,
  retryJob,
  TICKET_LIFE_MS,
  takeTicket,
} from "../../../libs/protocol/index.ts";
import { brokerDiskProblem } from "../room/broker-disk.ts";
import { compilePreview } from "../targets/preview.ts";
import { resolveRoster } from "../targets/roster.ts";
import type { Term } from "../term.ts";
import { cancel } from "./cancel.ts";
import { publicationName } from "./idempotency.ts";
import { publish } from "./publish.ts";
import { countRetriable, retry } from "./retry.ts";
import type { Supervisor } from "./supervisor.ts";

export function jobRoutes(term: Term, supervisor: Supervisor): Route[] {
  const { state, followed } = term;
  const keyTurns = new Turns();
  // One retry at a time, so that each sees the job that the one before it published.
  const retries = new SerialQueue();
  return [
    route(takeTicket, () => {
      const problem = brokerDiskProblem(term.config.lastGood);
      if (problem)
        throw new RequestError(
          "refused",
          `${problem}. Nothing was published, since no job runs unrecorded. Free disk space there.`,
        );
      return {
        jid: state.jobs.reserveJid(term.now()),
        expiresAt: term.now() + TICKET_LIFE_MS,
        takesKeys: true,
      };
    }),
    route(publishJob, (request, caller) =>
      keyTurns.take(publicationName(request, caller), () => publish(term, request, caller)),
    ),
    route(retryJob, (request, caller) => retries.run(() => retry(term, request, caller))),
    route(previewRetry, ({ jid }) => countRetriable(term, jid)),
    route(askToStart, ({ jid, instance }, { name }) => supervisor.reconsider(jid, name, instance)),
    route(resolveTarget, async ({ target, omitsGroups }, caller) => {
      await followed.catchUpOnFacts();
      const roster = await resolveRoster(term, compilePreview(term, caller, target), state.sortedMinions);
      return omitsGroups ? { ...roster, selection: { ...roster.selection, groups: [] } } : roster;
    }),
    route(locateJob, async ({ jid }) => {
      await followed.catchUpOnFacts();
      return { sequence: state.jobs.get(jid)?.state.sequence };
    }),
    route(cancelJob, (request, { name: user }) => cancel(term, supervisor, request, user)),
  ];
}
