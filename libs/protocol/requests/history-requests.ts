import * as v from "valibot";
import { decodeValue } from "../codec.ts";
import { auditRecordSchema } from "../events/audit-events.ts";
import { publishedSchema, selectionSchema } from "../events/job-events.ts";
import {
  bytesField,
  countField,
  int32Field,
  jidField,
  namesField,
  outcomeField,
  timeField,
} from "../fields.ts";
import { method } from "./method.ts";
import { viewSchema } from "./view.ts";

/** What operators ask of the jobcache. Each is `unavailable` while the database is down. */

/** In a reply only when the projection did not reach the log's end in time, so the answer may be stale. */
const lagSchema = v.object({ events: countField, seconds: v.number() });
export type Lag = v.InferOutput<typeof lagSchema>;

export const freshnessFields = {
  lag: v.optional(lagSchema),
  /** The last sequence of the log whose rows the answer includes, by the database's own record. */
  asOf: v.optional(countField),
  /** The request's `view` was applied. An older jobcache would pass over it. */
  isFiltered: v.optional(v.boolean()),
};

/** Leaves out what this user may not see. The master adds it when it asks for one. */
const viewField = v.optional(viewSchema);

/** A job's calls, target and options, exactly as published. */
export const jobRequestSchema = v.omit(publishedSchema, [
  "type",
  "jid",
  "roster",
  "selection",
  "release",
  "verdicts",
  "retiredKeys",
  "retiredCredentials",
  "idempotency",
]);

const jobFields = {
  ...jobRequestSchema.entries,
  jid: jidField,
  publishedAt: timeField,
  /** Where its first event was in the log. The log may have been trimmed since, if the job is closed. */
  sequence: countField,
  /** No minion is pending, queued or running. */
  closed: v.boolean(),
  /** How many minions have each outcome. An older jobcache leaves it out. */
  counts: v.optional(v.record(outcomeField, countField)),
  cancelledBy: v.optional(v.string()),
  /** The first order to kill it. */
  kill: v.optional(v.object({ user: v.string(), at: timeField })),
};
export const storedJobSchema = v.object(jobFields);
export type StoredJob = v.InferOutput<typeof storedJobSchema>;

/** It travels as the msgpack that the database holds, so the jobcache never has to decode it. */
const storedValueField = v.pipe(bytesField, v.transform(decodeValue));

const storedRunSchema = v.object({
  minion: v.string(),
  outcome: outcomeField,
  reason: v.optional(v.string()),
  retcode: v.optional(int32Field),
  releasedAt: v.optional(timeField),
  startBy: v.optional(timeField),
  startedAt: v.optional(timeField),
  finishedAt: v.optional(timeField),
  pid: v.optional(int32Field),
  /** Only with `interruptions`: the minion process that held it died. */
  interrupted: v.optional(v.boolean()),
  /** Only with `returns`, and only where the minion returned. */
  result: v.optional(
    v.object({
      value: storedValueField,
      success: v.boolean(),
      outputter: v.optional(v.string()),
      sealed: v.optional(bytesField),
    }),
  ),
});
export type StoredRun = v.InferOutput<typeof storedRunSchema>;

export const foundJobSchema = v.object({
  ...jobFields,
  runs: v.array(storedRunSchema),
  selection: v.optional(selectionSchema),
});

/** One job, with a run for each roster minion, in the order of their ids. */
export const lookUpJob = method(
  "history",
  "job",
  v.object({
    jid: jidField,
    /** Adds what each minion returned. */
    returns: v.optional(v.boolean()),
    /** Adds why each minion was on or off the roster. A scheduled job has no selection. */
    selection: v.optional(v.boolean()),
    /** Adds which runs a minion's death cut off. */
    interruptions: v.optional(v.boolean()),
    /** Gives this minion's run only. */
    minion: v.optional(v.string()),
    view: viewField,
  }),
  v.object({
    ...freshnessFields,
    /** Absent when the jid is unknown. */
    job: v.optional(foundJobSchema),
  }),
);

export const DEFAULT_LISTED_JOBS = 1000;
export const MAX_LISTED_JOBS = 100_000;

const limitField = v.optional(v.pipe(countField, v.minValue(1), v.maxValue(MAX_LISTED_JOBS)));
const globsField = v.optional(v.pipe(v.array(v.pipe(v.string(), v.maxLength(1024))), v.maxLength(100)));

/** The newest jobs that pass every filter, newest first. `more` says that the limit left older ones out. */
export const listJobs = method(
  "history",
  "jobs",
  v.object({
    /** Globs, one of which must match one of the job's functions. */
    functions: globsField,
    /** Globs, one of which must match the target's text, or an item of a list target. */
    targets: globsField,
    /** Globs, one of which must match a minion on the roster. */
    minions: globsField,
    /** Globs, one of which must match the job's user, or the one behind sudo. */
    users: globsField,
    /** Some minion must have one of these. */
    outcomes: v.optional(v.array(outcomeField)),
    /** Goes on after this job, which ended the page before. */
    before: v.optional(jidField),
    /** Published at or after this time. */
    from: v.optional(timeField),
    /** Published at or before this time. */
    to: v.optional(timeField),
    limit: limitField,
    view: viewField,
  }),
  v.object({
    ...freshnessFields,
    jobs: v.array(storedJobSchema),
    more: v.boolean(),
    /** It knows `minions`, `users` and `before`. An older jobcache would pass over them. */
    knowsAllFilters: v.optional(v.boolean()),
    /** Likewise for `outcomes`. */
    knowsOutcomes: v.optional(v.boolean()),
  }),
);

/** The newest records of the audit trail that pass every filter, newest first. */
export const listAudit = method(
  "history",
  "audit",
  v.object({
    /** Each of these is globs, one of which must match. `users` also matches the one behind sudo. */
    users: globsField,
    actions: globsField,
    subjects: globsField,
    allowed: v.optional(v.boolean()),
    from: v.optional(timeField),
    to: v.optional(timeField),
    /** Goes on after the record with this id, which ended the page before. */
    before: v.optional(v.pipe(v.string(), v.maxLength(64))),
    limit: limitField,
    /** It leaves nothing out: the rule that grants the trail grants all of it. */
    view: viewField,
  }),
  v.object({ ...freshnessFields, records: v.array(auditRecordSchema), more: v.boolean() }),
);

export const storedReactionSchema = v.object({
  jid: jidField,
  file: v.string(),
  name: v.optional(v.string()),
  fun: v.optional(v.string()),
  target: v.optional(v.string()),
  note: v.optional(v.string()),
  outcome: v.string(),
  detail: v.optional(v.string()),
  /** These four are the event's. */
  tag: v.string(),
  minion: v.optional(v.string()),
  sequence: countField,
  eventAt: timeField,
});

/** The newest reactions that pass every filter, newest first. */
export const listReactions = method(
  "history",
  "reactions",
  v.object({
    tags: globsField,
    files: globsField,
    outcomes: globsField,
    from: v.optional(timeField),
    to: v.optional(timeField),
    limit: limitField,
    /** It leaves nothing out: the rule that grants the reactions grants them all. */
    view: viewField,
  }),
  v.object({ ...freshnessFields, reactions: v.array(storedReactionSchema), more: v.boolean() }),
);

/** The jobs that are not closed, newest first. */
export const listActiveJobs = method(
  "history",
  "active",
  v.object({ limit: limitField, view: viewField }),
  v.object({
    ...freshnessFields,
    jobs: v.array(
      v.object({
        ...jobFields,
        running: v.array(v.object({ minion: v.string(), pid: v.optional(int32Field) })),
        returned: namesField,
        /** Pending or queued. */
        waiting: namesField,
      }),
    ),
    more: v.boolean(),
  }),
);

/** The reply on `subjects.projection`: the last event whose rows are committed. Both are 0 before the first. */
export const projectionStatusSchema = v.object({
  sequence: countField,
  time: timeField,
  databaseUp: v.boolean(),
  /** How many events could not be projected. */
  setAside: countField,
});
export type ProjectionStatus = v.InferOutput<typeof projectionStatusSchema>;

const setAsideSchema = v.object({
  sequence: countField,
  time: timeField,
  subject: v.string(),
  problem: v.string(),
});
export type SetAsideEvent = v.InferOutput<typeof setAsideSchema>;

const jobcacheStatusSchema = v.object({
  ...projectionStatusSchema.entries,
  /** Its database is up and migrated, so it answers queries. */
  ready: v.boolean(),
  pid: countField,
  lag: v.optional(lagSchema),
  /** The latest few of those that `setAside` counts. */
  setAsideEvents: v.array(setAsideSchema),
});
export type JobcacheStatus = v.InferOutput<typeof jobcacheStatusSchema>;

/** Answered at once, with or without a database. A standby answers nothing. */
export const askJobcacheStatus = method("history", "status", v.object({}), jobcacheStatusSchema);
