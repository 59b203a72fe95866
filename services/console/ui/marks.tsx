import type { ComponentChildren } from "preact";
import { OUTCOMES, type Outcome } from "../../../libs/protocol/outcome.ts";
import { figure, type Job } from "./format.ts";

/** Each status has a shape and a word of its own, so that colour only repeats them. */

/** Paths in a square of 16. Only their moves are absolute, so that `pathOf` can shift them. */
const RING = "M8 3a5 5 0 1 0 0 10a5 5 0 0 0 0-10";
const CHECK = "M3.5 8.5l3 3 6-7";
const CROSS = "M4 4l8 8M12 4l-8 8";
const CUT_RING = `${RING}M3 13l10-10`;

const MARKS = {
  pending: ["Pending", "idle", "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5"],
  queued: ["Queued", "idle", `${RING}M8 5.8v2.2h2`],
  running: ["Running", "busy", "M5.5 4v8l6.5-4z"],
  succeeded: ["Succeeded", "good", CHECK],
  failed: ["Failed", "bad", CROSS],
  killed: ["Killed", "bad", "M4.5 4.5h7v7h-7z"],
  not_connected: ["Not connected", "silent", CUT_RING],
  no_response: ["No response", "silent", "M5.5 6a2.5 2.5 0 1 1 2.5 2.5v1M8 12.5v.1"],
  lost: ["Lost", "silent", "M8 3.5v5.5M8 12.4v.1"],
  expired: ["Expired", "silent", "M4.5 3.5h7l-7 9h7z"],
  skipped: ["Skipped", "idle", "M4 8h8"],
  unknown_minion: ["Unknown host", "silent", "M8 3l5 5-5 5-5-5z"],
  changed: ["Changed", "busy", "M8 4l4.5 8h-9z"],
  would_change: ["Would change", "silent", "M3 9c1.5-3 3.5-3 5-1s3.5 2 5-1"],
  unchanged: ["Unchanged", "good", CHECK],
  connected: ["Connected", "good", CHECK],
  offline: ["Offline", "silent", CUT_RING],
} as const satisfies Record<Outcome, unknown> &
  Record<string, readonly [word: string, tone: string, path: string]>;

export type Status = keyof typeof MARKS;

export const wordOf = (status: Status): string => MARKS[status][0];
export const toneOf = (status: Status): string => MARKS[status][1];

export function pathOf(status: Status, right: number, down: number): string {
  return MARKS[status][2].replace(
    /M([\d.]+) ([\d.]+)/g,
    (_, x, y) => `M${Number(x) + right} ${Number(y) + down}`,
  );
}

export function Glyph({ status }: { status: Status }) {
  return (
    <svg class="glyph" viewBox="0 0 16 16" aria-hidden="true">
      <path d={MARKS[status][2]} />
    </svg>
  );
}

export function Mark({ status, children }: { status: Status; children?: ComponentChildren }) {
  return (
    <span class={`mark ${toneOf(status)}`}>
      <Glyph status={status} />
      {children ?? wordOf(status)}
    </span>
  );
}

type Counts = Job["counts"];

/** The order in which counts are shown: what has ended, then what is under way, then what waits. */
const LAST: readonly Outcome[] = ["skipped", "running", "queued", "pending"];
const ORDER = [...OUTCOMES.filter((outcome) => !LAST.includes(outcome)), ...LAST];

export function presentIn(counts: Counts): [Outcome, number][] {
  return ORDER.map((outcome): [Outcome, number] => [outcome, counts[outcome] ?? 0]).filter(
    ([, count]) => count > 0,
  );
}

export function CountList({ counts }: { counts: Counts }) {
  return (
    <span class="marks">
      {presentIn(counts).map(([outcome, count]) => (
        <Mark key={outcome} status={outcome}>
          {figure(count)} {wordOf(outcome).toLowerCase()}
        </Mark>
      ))}
    </span>
  );
}

/** It only repeats counts that stand beside it. */
export function CountBar({ counts }: { counts: Counts }) {
  return (
    <div class="count-bar" aria-hidden="true">
      {presentIn(counts).map(([outcome, count]) => (
        <span key={outcome} class={toneOf(outcome)} style={{ flexGrow: count }} />
      ))}
    </div>
  );
}
