import * as v from "valibot";
import { selectionSchema, targetSchema } from "../events/job-events.ts";
import { countField, jidField, nameField, namesField, outcomeField, timeField } from "../fields.ts";
import { freshnessFields, storedJobSchema } from "./history-requests.ts";
import { method } from "./method.ts";
import { viewSchema } from "./view.ts";

/** What the console needs of the master and the jobcache: summaries, which stay small on a large fleet. */

const nothing = v.object({});
const view = v.optional(viewSchema);

/** How far a job has come, with no return. An unknown jid gives no `progress`. */
export const readProgress = method(
  "history",
  "progress",
  v.object({ jid: jidField, view }),
  v.object({
    ...freshnessFields,
    progress: v.optional(
      v.object({
        job: storedJobSchema,
        roster: v.array(v.object({ outcome: outcomeField, minions: namesField })),
        /** For a batch: the outcomes of the minions that have had their turn, in that order. */
        released: v.array(outcomeField),
        steps: v.array(
          v.object({
            id: v.string(),
            fun: v.string(),
            outcome: v.picklist(["running", "succeeded", "failed", "would_act"]),
            beganAt: timeField,
            endedAt: v.nullable(timeField),
            comment: v.nullable(v.string()),
            jids: v.array(jidField),
          }),
        ),
      }),
    ),
  }),
);

/** A job's ended runs, grouped by what they returned or why they didn't. An unknown jid gives no `outputs`. */
export const readOutputs = method(
  "history",
  "outputs",
  v.object({ jid: jidField, view }),
  v.object({
    ...freshnessFields,
    outputs: v.optional(
      v.object({
        groups: v.array(v.object({ outcome: outcomeField, excerpt: v.string(), minions: namesField })),
        /** How many groups there are, with those that are left out. */
        total: countField,
      }),
    ),
  }),
);

/** Each accepted minion's last highstate that returned, unless the asker may not see that job. */
export const listHighstates = method(
  "history",
  "highstates",
  v.object({ minion: v.optional(nameField), view }),
  v.object({
    ...freshnessFields,
    highstates: v.array(
      v.object({
        minion: v.string(),
        jid: jidField,
        publishedAt: timeField,
        outcome: outcomeField,
        states: countField,
        changed: countField,
        wouldChange: countField,
        failed: countField,
      }),
    ),
  }),
);

/**
 * The latest stretches in which a minion was connected that began in the period, and the one before them, oldest
 * first. A minion that the history doesn't know gives no `stretches`.
 */
export const listPresence = method(
  "history",
  "presence",
  v.object({ minion: nameField, from: v.optional(timeField), to: v.optional(timeField), view }),
  v.object({
    ...freshnessFields,
    stretches: v.optional(
      v.array(v.object({ from: timeField, to: v.nullable(timeField), reason: v.nullable(v.string()) })),
    ),
    /** Earlier ones of the period are left out. */
    more: v.optional(v.boolean()),
  }),
);

/** The minions that a target selects, by their presence. */
export const surveyTarget = method(
  "read",
  "survey",
  v.object({ target: targetSchema }),
  v.object({
    connected: namesField,
    offline: v.array(v.object({ minion: v.string(), evidence: v.string() })),
    unknown: namesField,
    undecided: selectionSchema.entries.undecided,
  }),
);

/** What a retry would go by: the job's accepted minions, by their outcomes once its retries are counted in. */
export const previewRetry = method(
  "read",
  "preview-retry",
  v.object({ jid: jidField }),
  v.object({ counts: v.record(outcomeField, countField) }),
);

/** The end of what a run has streamed, with its secrets masked. A job that the master doesn't hold gives no `text`. */
export const readLiveOutput = method(
  "read",
  "live-output",
  v.object({ jid: jidField, minion: v.string() }),
  v.object({ text: v.optional(v.string()), isCut: v.optional(v.boolean()) }),
);

/** The built-in functions that a rule of the caller's names. */
export const listPermittedFunctions = method(
  "read",
  "permitted-functions",
  nothing,
  v.array(v.object({ name: v.string(), usage: v.string(), doc: v.string(), takesTest: v.boolean() })),
);

/** The built-in runners that a rule of the caller's names. */
export const listPermittedRunners = method("read", "permitted-runners", nothing, namesField);
