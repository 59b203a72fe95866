import { evidenceTime, isConnected, presenceEvidence } from "../../../../libs/protocol/index.ts";
import { batchRoom } from "./batches.ts";
import { barOf, type Plan, type PlannedJob } from "./plan.ts";

export function releaseOrSettle(plan: Plan, unsent: readonly string[], job: PlannedJob): void {
  const { batch, queueSeconds } = job.published;
  const { presenceOf, timeOf, now, reconnectGraceMs } = plan.circumstances;
  const room = batch ? batchRoom(plan, job, batch) : { slots: unsent.length, stop: undefined };
  const queueUntil = queueSeconds === undefined ? undefined : timeOf(job.publishedAt) + queueSeconds * 1000;
  const shownUntil = evidenceTime(job.publishedAt + (queueSeconds ?? 0) * 1000);
  for (const minion of unsent) {
    const presence = presenceOf(minion);
    const stop = barOf(job, minion, plan.circumstances) ?? room.stop;
    const hasSlot = plan.released.length < room.slots;
    if (stop !== undefined) plan.settle(minion, { outcome: "skipped", reason: `never sent: ${stop}` });
    else if (job.runs.get(minion)?.outcome === "queued" && queueUntil !== undefined) {
      // In a batch, one that came back in time may have to wait for a slot.
      const cameInTime =
        isConnected(presence) &&
        timeOf(presence.since ?? 0) <= queueUntil &&
        (batch !== undefined || now <= queueUntil);
      if (cameInTime && hasSlot) plan.released.push(minion);
      if (cameInTime || !plan.hasCome(queueUntil)) continue;
      const reason = `not sent by ${shownUntil}; ${presenceEvidence(presence)}`;
      plan.settle(minion, { outcome: "expired", reason });
    } else if (!hasSlot) continue;
    else if (isConnected(presence)) plan.released.push(minion);
    else if (queueUntil !== undefined && now < queueUntil) {
      plan.settle(minion, {
        outcome: "queued",
        reason: `${presenceEvidence(presence)}; queued until ${shownUntil}`,
      });
    } else if (presence.lastEnded?.brokerGone && now < timeOf(presence.lastEnded.at) + reconnectGraceMs) {
      // It is most likely reconnecting, so it gets the start window to do so.
      plan.released.push(minion);
    } else plan.settle(minion, { outcome: "not_connected", reason: presenceEvidence(presence) });
  }
}
