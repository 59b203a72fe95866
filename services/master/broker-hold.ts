import { pause } from "../../libs/platform/index.ts";
import type { Term } from "./term.ts";

const HOLD_MS = 10_000;

/**
 * A broker that has gone may have taken decisions along that only another master's ledger has. Waits while
 * that master may yet connect and write them back. A master that has only just started learns of it from presence.
 */
export async function holdForWriteBack(term: Term): Promise<void> {
  let goneAt = term.hasNewBroker ? term.beganAt : Number.NEGATIVE_INFINITY;
  for (const { lastEnded } of term.state.presence.minions.values())
    if (lastEnded?.brokerGone) goneAt = Math.max(goneAt, term.timeOf(lastEnded.at));
  const leftMs = goneAt + HOLD_MS - term.now();
  if (leftMs > 0) await pause(term.clock, leftMs, term.signal);
}
