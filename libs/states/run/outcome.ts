import type { StateResult } from "../../execution/index.ts";
import { type Dict, dict, float } from "../../python/index.ts";
import type { Chunk } from "../compile/chunks.ts";

/** What became of one state. */
export interface Outcome extends StateResult {
  /** Why its function wasn't called: `onchanges` or `onfail`, or one of `unless`, `onlyif` and `creates`. */
  readonly skippedBy?: "requisite" | "guard";
  /** The job that an orchestration's step published. */
  readonly jid?: string | undefined;
  /** For a state that ran in an earlier process. */
  readonly timing?: Timing | undefined;
  /** No later state is to run. */
  readonly endsRun?: boolean;
}

interface Timing {
  readonly startedAt: Date;
  readonly durationMs: number;
}

export function hasChanges({ changes }: StateResult): boolean {
  return changes !== undefined && changes.size > 0;
}

/** One entry of a state run's return, under Salt's keys. */
export function resultValue(
  chunk: Pick<Chunk, "name" | "id" | "origin" | "warnings">,
  outcome: Outcome,
  position: number,
  { startedAt, durationMs }: Timing,
): Dict {
  const warnings = [...chunk.warnings, ...(outcome.warnings ?? [])];
  return dict({
    name: chunk.name,
    changes: outcome.changes ?? new Map(),
    result: outcome.result,
    comment: outcome.comment,
    warnings: warnings.length > 0 ? warnings : undefined,
    skip_watch: outcome.skippedBy === "guard" || undefined,
    __state_ran__: outcome.skippedBy === "requisite" ? false : undefined,
    __jid__: outcome.jid,
    __sls__: chunk.origin.sls ?? null,
    __run_num__: position,
    start_time: clockTime(startedAt),
    duration: float(Math.round(durationMs * 1000) / 1000),
    __id__: chunk.id,
  });
}

/** Local time as `14:03:07.250000`. */
function clockTime(time: Date): string {
  const local = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return `${local.toISOString().slice(11, 23)}000`;
}
