import { sql } from "kysely";
import { decode, jobRequestSchema, type StoredJob, validate } from "../../../libs/protocol/index.ts";
import { milliseconds } from "../database/bulk.ts";

export const JOB_FIELDS = sql`jid, sequence::float8, ${milliseconds("published_at")} as time,
  closed_at is not null as closed, cancelled_by, request`;

export interface JobFields {
  jid: string;
  sequence: number;
  time: number;
  closed: boolean;
  cancelled_by: string | null;
  request: Uint8Array;
}

export function readJob({ jid, sequence, time, closed, cancelled_by, request }: JobFields): StoredJob {
  const published = validate(jobRequestSchema, decode(request));
  return { ...published, jid, sequence, publishedAt: time, closed, cancelledBy: cancelled_by ?? undefined };
}
