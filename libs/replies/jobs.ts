import * as v from "valibot";
import { jidField, namesField } from "../protocol/plain-fields.ts";
import { about, countsSchema, next, outcomeField, textOrNull, timeOrNull } from "./common.ts";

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

export const runSchema = v.object({
  minion: v.string(),
  outcome: outcomeField,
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

export const jobListSchema = v.object({ jobs: v.array(jobSchema), next });

export const explanationSchema = v.object({
  run: about("Null when it was off the roster.", v.nullable(runSchema)),
  why: v.string(),
  terms: about("Each term's result, as lines of text.", namesField),
  caused_by: about("The steps and events that led to the job, the nearest first.", namesField),
  timeline: v.array(v.object({ at: timeOrNull, what: v.string() })),
});

export const reasonedGroupsSchema = v.array(
  v.object({
    selected: about("Null when the facts to decide it are missing.", v.nullable(v.boolean())),
    reason: v.string(),
    minions: namesField,
    terms: about("Each term's result, as lines of text.", namesField),
  }),
);
