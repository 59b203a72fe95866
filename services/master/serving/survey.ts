import { inSight } from "../../../libs/access/index.ts";
import { type Route, route } from "../../../libs/bus/index.ts";
import {
  isConnected,
  type Principal,
  presenceEvidence,
  surveyTarget,
  type TargetRequest,
} from "../../../libs/protocol/index.ts";
import { screenPreview } from "../access/jobs.ts";
import { viewOf } from "../access/scope.ts";
import { presenceInSight } from "../access/sight.ts";
import { compilePreview } from "../targets/preview.ts";
import { candidatesFor, compileFor, resolveRoster } from "../targets/roster.ts";
import type { Term } from "../term.ts";

/** The target, and the minions on which the caller may try it. */
async function admit(term: Term, caller: Principal, request: TargetRequest) {
  if (caller.kind !== "user") return { target: compilePreview(term, caller, request), sees: () => true };
  const target = compileFor(term, request);
  await screenPreview(term, caller, request, target);
  // A rule for manage.status shows nothing of pillar, not even through a nodegroup.
  const sees = target.needsPillar ? inSight(await viewOf(term, caller)) : await presenceInSight(term, caller);
  return { target, sees };
}

export function surveyRoute(term: Term): Route {
  return route(surveyTarget, async (request, caller) => {
    await term.followed.catchUpOnFacts();
    const { target, sees } = await admit(term, caller, request.target);
    const candidates = candidatesFor(term, target).filter(({ id }) => sees(id));
    const { matched, unknown, selection } = await resolveRoster(term, target, candidates);
    const { presence } = term.state;
    return {
      connected: matched.filter((id) => isConnected(presence.of(id))),
      offline: matched
        .filter((id) => !isConnected(presence.of(id)))
        .map((minion) => ({ minion, evidence: presenceEvidence(presence.of(minion)) })),
      unknown: unknown.filter(sees),
      undecided: selection.undecided,
    };
  });
}
