import { sql } from "kysely";
import type { Outcome, Run } from "../../../libs/protocol/index.ts";
import { milliseconds, type RowOf } from "./bulk.ts";

/** A whole `Run` as a row, and back, so that the fold goes on where an earlier batch left it. */

export const RUN_COLUMNS = {
  jid: "text",
  minion: "text",
  published_at: "time",
  outcome: "text",
  reason: "text",
  retcode: "integer",
  released_at: "time",
  start_by: "time",
  started_at: "time",
  finished_at: "time",
  pid: "integer",
  instances: "text",
  session: "bigint",
  interrupted: "boolean",
  is_final: "boolean",
} as const;

export function runRow(
  jid: string,
  minion: string,
  publishedAt: number,
  run: Run,
): RowOf<typeof RUN_COLUMNS> {
  return {
    jid,
    minion,
    published_at: publishedAt,
    outcome: run.outcome,
    reason: run.reason,
    retcode: run.retcode,
    released_at: run.releasedAt,
    start_by: run.startBy,
    started_at: run.startedAt,
    finished_at: run.finishedAt,
    pid: run.pid,
    instances: run.instances?.join(" "),
    session: run.session,
    interrupted: run.interrupted,
    is_final: run.isFinal,
  };
}

export const RUN_FIELDS = sql`outcome, reason, retcode, ${milliseconds("released_at")} as released_at,
  ${milliseconds("start_by")} as start_by, ${milliseconds("started_at")} as started_at,
  ${milliseconds("finished_at")} as finished_at, pid, instances, session::float8, interrupted, is_final`;

export interface RunFields {
  outcome: Outcome;
  reason: string | null;
  retcode: number | null;
  released_at: number | null;
  start_by: number | null;
  started_at: number | null;
  finished_at: number | null;
  pid: number | null;
  instances: string | null;
  session: number | null;
  interrupted: boolean | null;
  is_final: boolean | null;
}

export function readRun(row: RunFields): Run {
  return {
    outcome: row.outcome,
    reason: row.reason ?? undefined,
    retcode: row.retcode ?? undefined,
    releasedAt: row.released_at ?? undefined,
    startBy: row.start_by ?? undefined,
    startedAt: row.started_at ?? undefined,
    finishedAt: row.finished_at ?? undefined,
    pid: row.pid ?? undefined,
    instances: row.instances?.split(" "),
    session: row.session ?? undefined,
    interrupted: row.interrupted ?? undefined,
    isFinal: row.is_final ?? undefined,
  };
}
