import { evidenceTime, isPlainStop, parseDaemonName, type Run } from "../../../../libs/protocol/index.ts";
import type { Plan } from "./plan.ts";
import { isInDoubt } from "./windows.ts";

/** The most that stalls of the master or the broker add to a grace. */
const MAX_ADDED_GRACE_MS = 60_000;

export function checkAlive(plan: Plan, minion: string, run: Run): void {
  const { presenceOf, leadingSince, lastStartAt, breakGraceMs, reconnectGraceMs, timeOf, lostSince } =
    plan.circumstances;
  const { connections, lastEnded } = presenceOf(minion);
  const instance = run.instances?.at(-1);
  if (connections.some(({ name }) => parseDaemonName(name)?.instance === instance)) return;
  const ended = lastEnded && parseDaemonName(lastEnded.name);
  const ending =
    ended && ended.instance === instance && ended.session >= (run.session ?? 0) ? lastEnded : undefined;
  const graceFrom = Math.max(timeOf(ending?.at ?? lastStartAt), leadingSince);
  const graceMs = Math.max(
    ending && !ending.brokerGone ? breakGraceMs : reconnectGraceMs,
    ending && isPlainStop(ending.reason) ? plan.circumstances.restartGraceMs : 0,
  );
  const { reboot } = run;
  const dueBackAt = reboot ? timeOf(reboot.at) + reboot.seconds * 1000 : 0;
  // A stall shortly before the break may be what caused it.
  const addedMs = Math.min(lostSince(graceFrom - breakGraceMs).ms, MAX_ADDED_GRACE_MS);
  if (!plan.hasCome(Math.max(graceFrom + graceMs, dueBackAt) + addedMs)) return;
  const cause = ending
    ? `disconnected at ${evidenceTime(ending.at)} (${ending.reason})`
    : "its connection was gone";
  const reason = reboot
    ? `told its host to reboot at ${evidenceTime(reboot.at)}, then ${cause}, and was not back within ${reboot.seconds} s`
    : `started at ${evidenceTime(run.startedAt ?? 0)}, then ${cause}`;
  plan.settle(minion, { outcome: "lost", reason, instance, session: run.session });
  // The history may hold a later session than the log has kept.
  if (isInDoubt(run, plan.circumstances)) plan.settle(minion, { outcome: "lost", reason });
}
