import * as v from "valibot";
import { countField, jidField, namesField } from "../protocol/plain-fields.ts";
import { about, countsSchema, outcomeField, textOrNull, timeOrNull } from "./common.ts";
import { jobSchema, reasonedGroupsSchema } from "./jobs.ts";

export const stageSchema = v.object({
  size: about("How many run at once.", countField),
  minions: about("How many minions the stage is for.", countField),
  counts: countsSchema,
});

export const progressSchema = v.object({
  ...jobSchema.entries,
  streams: v.boolean(),
  is_orchestration: v.boolean(),
  roster: v.array(v.object({ outcome: outcomeField, minions: namesField })),
  batch: v.nullable(
    v.object({
      stages: about("One for each size of the ramp. The last has all the rest.", v.array(stageSchema)),
      wait_seconds: v.number(),
      max_errors: v.nullable(countField),
      errors: about("Failed, killed or lost.", countField),
    }),
  ),
  steps: about(
    "Those that an orchestration has reached.",
    v.array(
      v.object({
        id: v.string(),
        fun: v.string(),
        outcome: v.picklist(["running", "succeeded", "failed", "would_act"]),
        began_at: timeOrNull,
        ended_at: timeOrNull,
        comment: textOrNull,
        jids: about("The jobs that it published.", v.array(jidField)),
      }),
    ),
  ),
});

export const outputsSchema = v.object({
  groups: about(
    "At most 100: the largest of each outcome.",
    v.array(
      v.object({
        outcome: outcomeField,
        excerpt: about(
          "The start of the return, its failed and changed states, or the evidence.",
          v.string(),
        ),
        minions: namesField,
      }),
    ),
  ),
  total: about("How many groups there are.", countField),
});

export const reasonsSchema = v.object({
  target: about("With its nodegroups expanded; null for a job that had none.", textOrNull),
  groups: reasonedGroupsSchema,
  caused_by: about("The steps and events that led to the job, the nearest first.", namesField),
});

export const shownStateSchema = v.object({
  id: v.string(),
  fun: v.string(),
  name: v.string(),
  sls: textOrNull,
  outcome: v.picklist(["failed", "would_change", "changed", "unchanged"]),
  comment: v.string(),
  duration_ms: v.number(),
  diff: textOrNull,
  changes: about("Its other changes, as text.", textOrNull),
});

export const shownReturnSchema = v.object({
  text: about("Null for a state run, and without a return.", textOrNull),
  states: about("Failures first, then changes.", v.array(shownStateSchema)),
  state_counts: v.partial(v.object(v.entriesFromList(shownStateSchema.entries.outcome.options, countField))),
  is_cut: about("Some of the return is left out.", v.boolean()),
});

export const liveOutputSchema = v.object({
  text: about("Its last 32 KiB, of both streams.", v.string()),
  is_cut: v.boolean(),
});
