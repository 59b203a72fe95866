import type { Value } from "../python/index.ts";
import type { Call } from "./events/job-events.ts";

/** Tells what holds masks, so that the code which opens them is loaded only then. */

type Sealed = Uint8Array | undefined;

export interface MaskedResult {
  value: Value;
  sealed?: Sealed;
}

export interface MaskedJob {
  calls: Call[];
  sealedCalls?: Sealed;
  runs?: { result?: MaskedResult | undefined }[];
}

/** What the history's replies have in common. */
export interface HistoryReply {
  job?: MaskedJob | undefined;
  jobs?: MaskedJob[];
}

/** Whether an event, a result, a job or live output has masks of its own. */
export function isMasked(item: object | undefined): boolean {
  if (!item) return false;
  return ("sealed" in item && !!item.sealed) || ("sealedCalls" in item && !!item.sealedCalls);
}

export function holdsMasks({ job, jobs = job ? [job] : [] }: HistoryReply): boolean {
  return jobs.some((each) => isMasked(each) || each.runs?.some(({ result }) => isMasked(result)));
}

export const STAYS_MASKED =
  "Secrets are shown as [masked]. Seeing them takes an operator's or an admin's credential, and a running master.";
