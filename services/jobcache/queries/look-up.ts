import { sql } from "kysely";
import * as v from "valibot";
import { narrowSelection } from "../../../libs/access/index.ts";
import {
  decode,
  type lookUpJob,
  type ReplyOf,
  RequestError,
  type RequestOf,
  type StoredRun,
  selectionSchema,
  validate,
} from "../../../libs/protocol/index.ts";
import { keyText } from "../database/clean.ts";
import { type Db, rowsOf } from "../database/database.ts";
import { RUN_FIELDS, type RunFields, readRun } from "../database/runs.ts";
import { JOB_FIELDS, type JobFields, readJob } from "./stored-job.ts";
import { visibleAmong } from "./visible.ts";

type Request = RequestOf<typeof lookUpJob>;

const MEGABYTE = 1024 * 1024;
const MAX_RETURNED_BYTES = 512 * MEGABYTE;

export async function findJob(db: Db, request: Request): Promise<ReplyOf<typeof lookUpJob>> {
  const [row] = await rowsOf(
    db,
    sql<JobFields & { selection?: Uint8Array }>`
      select ${JOB_FIELDS} ${sql.raw(request.selection ? ", selection" : "")}
      from brine_private.jobs where jid = ${request.jid}`,
  );
  const { view } = request;
  const job = row && readJob(row);
  if (!job || !(await visibleAmong(db, view, [job])).has(job)) return {};
  const whole = row.selection && validate(v.nullable(selectionSchema), decode(row.selection));
  const selection = whole && view ? narrowSelection(whole, view) : whole;
  const runs = await rowsOf(
    db,
    sql<RunFields & { minion: string }>`
      select minion, ${RUN_FIELDS} from brine_private.runs where ${rowsAskedFor(request)} order by minion`,
  );
  const results = request.returns ? await findResults(db, request) : undefined;
  return {
    job: {
      ...job,
      selection: selection ?? undefined,
      runs: runs.map((fields) => {
        const { instances, session, isFinal, interrupted, ...run } = readRun(fields);
        return {
          minion: fields.minion,
          ...run,
          ...(request.interruptions && { interrupted }),
          result: results?.get(fields.minion),
        };
      }),
    },
  };
}

function rowsAskedFor({ jid, minion }: Request) {
  return minion === undefined ? sql`jid = ${jid}` : sql`jid = ${jid} and minion = ${keyText(minion)}`;
}

async function findResults(db: Db, request: Request): Promise<Map<string, StoredRun["result"]>> {
  const returns = sql`brine_private.returns where ${rowsAskedFor(request)}`;
  const [size] = await rowsOf(
    db,
    sql<{
      bytes: number | null;
    }>`select sum(octet_length(raw) + coalesce(octet_length(sealed), 0))::float8 as bytes from ${returns}`,
  );
  const bytes = size?.bytes ?? 0;
  if (bytes > MAX_RETURNED_BYTES) {
    throw new RequestError(
      "refused",
      `The returns of job ${request.jid} are ${Math.ceil(bytes / MEGABYTE)} MB, and a lookup gives at most ` +
        `${MAX_RETURNED_BYTES / MEGABYTE} MB. Read them from the view brine.returns, or use jobs.outcomes.`,
    );
  }
  const rows = await rowsOf(
    db,
    sql<{
      minion: string;
      success: boolean;
      outputter: string | null;
      raw: Uint8Array;
      sealed: Uint8Array | null;
    }>`
      select minion, success, outputter, raw, sealed from ${returns}`,
  );
  // The asker decodes the value.
  return new Map(
    rows.map(({ minion, success, outputter, raw, sealed }) => [
      minion,
      { value: raw, success, outputter: outputter ?? undefined, sealed: sealed ?? undefined },
    ]),
  );
}
