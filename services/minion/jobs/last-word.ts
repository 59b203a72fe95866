import {
  encode,
  issuerOf,
  outcomeOfResult,
  type RunEvent,
  type RunResult,
} from "../../../libs/protocol/index.ts";
import type { Line } from "../link/uplink.ts";
import type { Fate } from "../store/journal.ts";
import type { Spool } from "../store/spool.ts";
import type { Parts } from "./parts.ts";

/** How a minion tells the log that it will never start a job, or what became of one long ago. */

const NO_LONGER_KEPT = "The job ran, but its return is lost, and the minion has kept only the retcode.";

export function fateOfResult(result: RunResult): Fate {
  return { outcome: outcomeOfResult(result), retcode: result.retcode };
}

export function encodeInterruption(jid: string): Uint8Array {
  return encode({ type: "interrupted", jid } satisfies RunEvent);
}

/** `event` is what the journal had ready for this case. */
export function reportInterrupted(
  { journal, spool, log }: Parts,
  jid: string,
  event: Uint8Array,
): Promise<void> {
  log.warn({ jid }, "The last process died with this job unfinished.");
  const onSafe = journal.end(jid, { outcome: "interrupted" });
  return spool.put(jid, issuerOf(jid) === "minion" ? "return" : "run", event, { onSafe });
}

function encodeDecline({ instance }: Parts, jid: string, reason: string, ifHeld?: true): Uint8Array {
  const event: RunEvent = {
    type: "declined",
    jid,
    instance,
    reason: reason.slice(0, 1000),
    final: true,
    ifHeld,
  };
  return encode(event);
}

/** Takes back this process's `started`, should the log have it. The spool may send this over any connection. */
export function takeBackStart(parts: Parts, jid: string, reason: string, onSafe?: () => void): Promise<void> {
  return parts.spool.put(jid, "run", encodeDecline(parts, jid, reason, true), { onSafe });
}

/**
 * Declines for the whole minion, which only the connection that brought the job can: once that has closed, another
 * process with this key may have the job. If this fails, the master closes the window, and only the reason is lost.
 */
export async function declineOver(parts: Parts, line: Line, jid: string, reason: string): Promise<void> {
  await parts.uplink.recordOn(line, "run", encodeDecline(parts, jid, reason), 3000).catch(() => undefined);
}

/** The master asks for a job that has ended here, so the log lacks its last event. `line` is the recipient's. */
export async function repeatLastWord(
  parts: Parts,
  jid: string,
  fate: Fate,
  line: Line | undefined,
): Promise<void> {
  const { spool } = parts;
  if (fate.outcome === "declined") {
    const reason = "it had declined the job before";
    return line ? declineOver(parts, line, jid, reason) : takeBackStart(parts, jid, reason);
  }
  if (!spool.sendReturnAgain(jid)) await reportFate(spool, jid, fate);
}

/** Says what the journal knows of a job whose own last event is gone. */
export function reportFate(
  spool: Spool,
  jid: string,
  fate: Fate = { outcome: "interrupted" },
): Promise<void> {
  if (!("retcode" in fate)) return spool.put(jid, "run", encodeInterruption(jid));
  const event: RunEvent = {
    type: "returned",
    jid,
    retcode: fate.retcode,
    success: fate.outcome === "succeeded",
    killed: fate.outcome === "killed" ? "it was killed; the cause is lost" : undefined,
    value: NO_LONGER_KEPT,
  };
  return spool.put(jid, "return", encode(event));
}
