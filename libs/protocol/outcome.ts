import { isoTime } from "./iso-time.ts";

export const OUTCOMES = [
  "pending",
  "queued",
  "running",
  "succeeded",
  "failed",
  "killed",
  "not_connected",
  "no_response",
  "lost",
  "expired",
  "skipped",
  "unknown_minion",
] as const;

export type Outcome = (typeof OUTCOMES)[number];

const SILENCE_LABELS: Partial<Record<Outcome, string>> = {
  queued: "Queued",
  not_connected: "Not connected",
  no_response: "No response",
  lost: "Lost",
  expired: "Expired",
  skipped: "Skipped",
  unknown_minion: "Unknown minion",
};

/** What stands in place of a silent minion's return; `undefined` for outcomes that aren't silence. */
export function silenceText(outcome: Outcome, reason: string | undefined | null): string | undefined {
  const label = SILENCE_LABELS[outcome];
  return label && `Minion did not return. [${label}]${reason ? `\n${reason}` : ""}`;
}

export function isOpen(outcome: Outcome): boolean {
  return outcome === "pending" || outcome === "queued" || outcome === "running";
}

export function hasReturned(outcome: Outcome): boolean {
  return outcome === "succeeded" || outcome === "failed" || outcome === "killed";
}

/** The job did not start on the minion, and never will. */
export function provablyNeverRan(outcome: Outcome): boolean {
  return !isOpen(outcome) && !hasReturned(outcome) && outcome !== "lost";
}

/** A time as evidence states it. */
export function evidenceTime(timeMs: number): string {
  const iso = isoTime(timeMs);
  return `${iso.slice(11, 19)} UTC on ${iso.slice(0, 10)}`;
}
