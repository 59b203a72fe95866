import { sql } from "kysely";
import {
  decode,
  jobRequestSchema,
  OUTCOMES,
  type Outcome,
  type StoredJob,
  validate,
} from "../../../libs/protocol/index.ts";
import { milliseconds } from "../database/bulk.ts";
import { KILL_FIELDS, type KillFields, readKill } from "../database/kills.ts";

export const JOBS = { table: "jobs", time: "published_at" };

export const JOB_FIELDS = sql`jid, sequence::float8, ${milliseconds("published_at")} as time,
  closed_at is not null as closed, cancelled_by, ${KILL_FIELDS}, request, ${sql.raw(OUTCOMES.join(", "))}`;

export interface JobFields extends KillFields, Record<Outcome, number> {
  jid: string;
  sequence: number;
  time: number;
  closed: boolean;
  cancelled_by: string | null;
  request: Uint8Array;
}

export function readJob({
  jid,
  sequence,
  time,
  closed,
  cancelled_by,
  request,
  ...rest
}: JobFields): StoredJob {
  const published = validate(jobRequestSchema, decode(request));
  return {
    ...published,
    jid,
    sequence,
    publishedAt: time,
    closed,
    counts: Object.fromEntries(OUTCOMES.map((outcome) => [outcome, rest[outcome]])),
    cancelledBy: cancelled_by ?? undefined,
    kill: readKill(rest),
  };
}
