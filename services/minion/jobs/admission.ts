import type { RunMode } from "../../../libs/execution/index.ts";

/** The rules by which a dispatched job starts at most once, and never late. They read no clock and do no I/O. */

export const MAX_JOBS_HELD = 2000;
export const TOO_LATE = "its start deadline had passed";

/** How far one job has come on its way to a start. */
export interface Admission {
  readonly hasSlot: boolean;
  readonly isJournalled: boolean;
  /** How often `started` was sent. From the first time, whatever happens next must reach the log too. */
  readonly announcements: number;
  readonly isAcknowledged: boolean;
  /** Why the last `started` was not acknowledged. */
  readonly problem?: string | undefined;
  /** Why the job will never start. */
  readonly refusal?: string | undefined;
}

export const RECEIVED: Admission = {
  hasSlot: false,
  isJournalled: false,
  announcements: 0,
  isAcknowledged: false,
};

/** What holds at the moment of a decision. */
export interface Situation {
  readonly mode: RunMode;
  /** Whether the start deadline surely holds; `undefined` while the master's time is unknown. */
  readonly isInTime: boolean | undefined;
  readonly isStopping: boolean;
  /** Why the job was told to end, if it was. */
  readonly killedFor: string | undefined;
  readonly jobsHeld: number;
}

export type Attempt = "takeSlot" | "journal" | "announce" | "askToStart";

export type Move =
  | { type: Attempt }
  | { type: "run" }
  /** Forgets the job without a word. The master sends it again with a new deadline, or closes its window. */
  | { type: "drop" }
  | { type: "decline"; reason: string };

export type Progress =
  | { type: "slotTaken" | "journalled" | "acknowledged" | "waited" }
  /** The master gives no new deadline. `blame` names the part that spent the old one, unless it is this minion. */
  | { type: "notRenewed"; blame: string | undefined }
  | { type: "unacknowledged"; problem: string }
  | { type: "refused"; reason: string };

export function decide(admission: Admission, situation: Situation): Move {
  const { hasSlot, isJournalled, isAcknowledged } = admission;
  const reason = admission.refusal ?? refusalIn(situation);
  if (reason !== undefined) return { type: "decline", reason };
  if (!situation.isInTime) return { type: isJournalled ? "askToStart" : "drop" };
  if (situation.mode === "quick" || isAcknowledged) return { type: "run" };
  if (!hasSlot) return { type: "takeSlot" };
  return { type: isJournalled ? "announce" : "journal" };
}

function refusalIn({ isStopping, killedFor, jobsHeld }: Situation): string | undefined {
  if (isStopping) return "the minion was stopping";
  return killedFor ?? (jobsHeld > MAX_JOBS_HELD ? `it already holds ${MAX_JOBS_HELD} jobs` : undefined);
}

export function evolve(admission: Admission, progress: Progress): Admission {
  const announcements = admission.announcements + 1;
  switch (progress.type) {
    case "slotTaken":
      return { ...admission, hasSlot: true };
    case "journalled":
      return { ...admission, isJournalled: true };
    case "acknowledged":
      return { ...admission, announcements, isAcknowledged: true };
    case "unacknowledged":
      return { ...admission, announcements, problem: progress.problem };
    case "waited":
      // A new deadline may come over another connection, on which the old acknowledgement doesn't count.
      return { ...admission, isAcknowledged: false };
    case "notRenewed": {
      const { problem } = admission;
      const lateness =
        problem === undefined ? TOO_LATE : `its start could not be recorded in time. ${problem}`;
      return { ...admission, refusal: progress.blame ? `${progress.blame}, and ${lateness}` : lateness };
    }
    case "refused":
      return { ...admission, refusal: progress.reason };
  }
}
