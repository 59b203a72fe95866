import * as v from "valibot";
import {
  jidField,
  MAX_LISTED_JOBS,
  nameField,
  namesField,
  type Run,
  type Selection,
  type StoredJob,
  type StoredRun,
  type TargetRequest,
} from "../../../libs/protocol/index.ts";
import { about, type jobSchema, type runSchema } from "../../../libs/replies/index.ts";
import { isoTime } from "../../../libs/runners/jobs/description.ts";
import { reasonedGroups } from "../../../libs/runners/jobs/reasoning.ts";
import { parseTime } from "../../../libs/runners/jobs/times.ts";
import { TARGET_TYPES } from "../../../libs/targeting/index.ts";

/** What several routes take, and how they describe jobs and runs. */

export const JOB_PATH = { jid: jidField };
/** A list target may name what is no valid id. */
export const RUN_PATH = { ...JOB_PATH, minion: v.string() };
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

export function describeSelection(selection: Selection) {
  return reasonedGroups(selection).map(({ verdict = null, reason, minions, lines }) => {
    return { selected: verdict, reason, minions: [...minions], terms: [...lines] };
  });
}
