import * as v from "valibot";
import { jidField, namesField } from "../protocol/plain-fields.ts";
import { about, countsSchema, groupsSchema } from "./common.ts";

export const cancellationSchema = v.object({
  cancelled: about("False when the job was closed already.", v.boolean()),
  skipped: about("They will never be sent the job.", namesField),
  still_running: v.optional(about("Without kill: it goes on there.", namesField), []),
  killing: v.optional(namesField, []),
  when_back: v.optional(about("They are offline, and get the kill when they are back.", namesField), []),
  out_of_reach: v.optional(about("It can't be killed there, and may go on.", namesField), []),
});

export const publicationSchema = v.object({
  jid: jidField,
  repeated: about("The key named this job already.", v.boolean()),
  undecided: about("Left off the roster, since the target needs facts that they lack.", groupsSchema),
});

export const retrySchema = v.object({
  jid: v.optional(about("The new job; null when no minion was left to retry.", v.nullable(jidField)), null),
  minions: v.optional(namesField, []),
  left_out: groupsSchema,
});

export const retryPreviewSchema = v.object({ counts: countsSchema });

export const functionListSchema = v.object({
  functions: v.array(
    v.object({
      name: v.string(),
      usage: v.string(),
      doc: v.string(),
      takes_test: about("With test=True it only says what it would change.", v.boolean()),
    }),
  ),
});
