import { evidenceTime, parseDaemonName, type Run } from "../../../../libs/protocol/index.ts";
import type { Plan } from "./plan.ts";

export function checkAlive(plan: Plan, minion: string, run: Run): void {
  const { presenceOf, leadingSince, lastStartAt, reconnectGraceMs } = plan.circumstances;
  const { connections, lastEnded } = presenceOf(minion);
  const instance = run.instances?.at(-1);
  if (connections.some(({ name }) => parseDaemonName(name)?.instance === instance)) return;
  const ended = lastEnded && parseDaemonName(lastEnded.name);
  const ending =
    ended && ended.instance === instance && ended.session >= (run.session ?? 0) ? lastEnded : undefined;
  // Without a recorded end to that very connection, the minion gets time to turn up again.
  const graceFrom = Math.max(ending?.at ?? lastStartAt, leadingSince);
  if ((!ending || ending.brokerGone) && !plan.hasCome(graceFrom + reconnectGraceMs)) return;
  const cause = ending
    ? `disconnected at ${evidenceTime(ending.at)} (${ending.reason})`
    : "its connection was gone";
  const reason = `started at ${evidenceTime(run.startedAt ?? 0)}, then ${cause}`;
  plan.settle(minion, { outcome: "lost", reason, instance, session: run.session });
}
