import { isConnected, presenceEvidence, type Run } from "../../../../libs/protocol/index.ts";
import { WINDOW_MARGIN_MS } from "../../term.ts";
import type { Plan, PlannedJob } from "./plan.ts";

export function closeWindow(plan: Plan, minion: string, run: Run, job: PlannedJob): void {
  const { startBy = 0, releasedAt = 0 } = run;
  if (!plan.hasCome(startBy + WINDOW_MARGIN_MS)) return;
  const bar = plan.barOf(job, minion);
  if (bar !== undefined) {
    plan.settle(minion, {
      outcome: "no_response",
      reason: `sent, but not started, and it won't start later: ${bar}`,
    });
    return;
  }
  const presence = plan.circumstances.presenceOf(minion);
  const evidence = presenceEvidence(presence);
  if (!isConnected(presence) && (presence.since ?? 0) < releasedAt) {
    plan.settle(minion, { outcome: "not_connected", reason: evidence });
    return;
  }
  const masterAway =
    plan.circumstances.leadingSince > startBy ? "; the master was down when that time ran out" : "";
  const reason = `not acknowledged within ${job.published.timeoutSeconds} s, and it won't start later${masterAway}; ${evidence}`;
  plan.settle(minion, { outcome: "no_response", reason });
}
