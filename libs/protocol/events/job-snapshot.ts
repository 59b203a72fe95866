import * as v from "valibot";
import { countField, mapField, outcomeField, timeField } from "../fields.ts";
import { publishedSchema } from "./job-events.ts";
import { recordLineSchema } from "./orchestration-events.ts";

/** `JobState.snapshot` fails to compile while a field of a job or of a run is missing here. */

const runSchema = v.object({
  outcome: outcomeField,
  reason: v.optional(v.string()),
  retcode: v.optional(v.number()),
  releasedAt: v.optional(timeField),
  startBy: v.optional(timeField),
  grant: v.optional(
    v.object({
      epoch: v.string(),
      at: timeField,
      broker: v.string(),
      renewal: countField,
      loggedAt: timeField,
    }),
  ),
  startedAt: v.optional(timeField),
  finishedAt: v.optional(timeField),
  pid: v.optional(v.number()),
  instances: v.optional(v.pipe(v.array(v.string()), v.readonly())),
  session: v.optional(countField),
  reboot: v.optional(v.object({ at: timeField, seconds: v.number() })),
  interrupted: v.optional(v.boolean()),
  isFinal: v.optional(v.boolean()),
  steppedAt: v.optional(timeField),
});
export type RunSnapshot = v.InferOutput<typeof runSchema>;

const jobSnapshotSchema = v.object({
  published: publishedSchema,
  publishedAt: timeField,
  sequence: countField,
  runs: v.array(v.tuple([v.string(), runSchema])),
  cancelledBy: v.optional(v.string()),
  isKilled: v.optional(v.boolean()),
  record: v.optional(mapField(recordLineSchema)),
});
export type JobSnapshot = v.InferOutput<typeof jobSnapshotSchema>;

/** A job whose events may be trimmed, with all that the master has learnt from them. */
export const carriedJobSchema = v.object({
  state: jobSnapshotSchema,
  lastStartAt: timeField,
  changedAt: timeField,
});
export type CarriedJob = v.InferOutput<typeof carriedJobSchema>;
