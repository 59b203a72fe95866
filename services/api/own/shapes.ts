import * as v from "valibot";
import {
  countField,
  jidField,
  MAX_LISTED_JOBS,
  nameField,
  namesField,
  OUTCOMES,
  type Run,
  type StoredJob,
  type StoredRun,
  type TargetRequest,
} from "../../../libs/protocol/index.ts";
import { isoTime } from "../../../libs/runners/jobs/description.ts";
import { parseTime } from "../../../libs/runners/jobs/times.ts";
import { TARGET_TYPES } from "../../../libs/targeting/index.ts";

/** What several routes take or give. */

export function about<Schema extends v.GenericSchema>(text: string, schema: Schema) {
  return v.pipe(schema, v.description(text));
}

export const textOrNull = v.nullable(v.string());
export const timeOrNull = v.nullable(v.pipe(v.string(), v.isoTimestamp()));

export const JOB_PATH = { jid: jidField };
export const MINION_PATH = { minion: nameField };

export const TARGET = {
  target: about("A target, or the ids of a list.", v.union([v.string(), namesField])),
  target_type: v.optional(about("By default glob, or list for an array.", v.picklist(TARGET_TYPES))),
  delimiter: v.optional(v.pipe(v.string(), v.nonEmpty())),
};

export function targetOf(fields: v.InferOutput<v.ObjectSchema<typeof TARGET, undefined>>): TargetRequest {
  const { target: expr, target_type: type = Array.isArray(expr) ? "list" : "glob", delimiter } = fields;
  return { type, expr, delimiter };
}

export const globs = (text: string) =>
  v.optional(about(`${text} Each is a glob, and one must match.`, namesField));

const moment = (text: string) =>
  v.optional(
    v.pipe(
      about(`${text} It is ISO 8601, in UTC unless it names a zone.`, v.string()),
      v.transform(parseTime),
      v.number("Expected a time such as 2026-01-02T03:04:05Z"),
    ),
  );

export const limit = v.optional(
  v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(MAX_LISTED_JOBS)),
  100,
);
export const PERIOD = { from: moment("The earliest time."), to: moment("The latest time."), limit };
export const next = about("Pass it as `before` to get the next page. It is null on the last.", textOrNull);

export const groupsSchema = v.array(v.object({ reason: v.string(), minions: namesField }));
export const countsSchema = about(
  "How many minions have each outcome.",
  v.partial(v.object(v.entriesFromList(OUTCOMES, countField))),
);

export const jobSchema = v.object({
  jid: jidField,
  calls: v.array(v.object({ fun: v.string(), args: v.array(v.unknown()), kwargs: v.unknown() })),
  target: v.union([v.string(), namesField]),
  target_type: v.string(),
  user: v.string(),
  via: about("How a user under access rules came.", textOrNull),
  sudo_user: textOrNull,
  published_at: timeOrNull,
  closed: about("No minion is pending, queued or running.", v.boolean()),
  counts: countsSchema,
  schedule: textOrNull,
  retry_of: textOrNull,
  cancelled_by: textOrNull,
});

export function describeJob(job: StoredJob): v.InferOutput<typeof jobSchema> {
  const { jid, calls, target, user, closed, counts = {}, via = null, schedule = null } = job;
  return {
    ...{ jid, calls, target: target.expr, target_type: target.type, user, via },
    sudo_user: job.sudoUser ?? null,
    published_at: isoTime(job.publishedAt),
    ...{ closed, counts, schedule },
    retry_of: job.retryOf ?? null,
    cancelled_by: job.cancelledBy ?? null,
  };
}

export const runSchema = v.object({
  minion: v.string(),
  outcome: v.picklist(OUTCOMES),
  reason: about("The evidence for an outcome other than success.", textOrNull),
  retcode: v.nullable(v.pipe(v.number(), v.integer())),
  released_at: timeOrNull,
  started_at: timeOrNull,
  finished_at: timeOrNull,
  result: about(
    "What it returned. It is null without a return, and where returns weren't asked for.",
    v.nullable(v.object({ value: v.unknown(), success: v.boolean(), outputter: textOrNull })),
  ),
});

export function describeRun(
  minion: string,
  run: Run,
  result: StoredRun["result"],
): v.InferOutput<typeof runSchema> {
  const { outcome, reason = null, retcode = null } = run;
  return {
    ...{ minion, outcome, reason, retcode },
    released_at: isoTime(run.releasedAt),
    started_at: isoTime(run.startedAt),
    finished_at: isoTime(run.finishedAt),
    result: result
      ? { value: result.value, success: result.success, outputter: result.outputter ?? null }
      : null,
  };
}
