import * as v from "valibot";
import { countField, noteField, timeField } from "../fields.ts";

/** How far the masters have come with one entry of their schedule. Only the last one need be kept. */
export const scheduleRecordSchema = v.object({
  type: v.literal("schedule"),
  /** A digest of the entry's times; empty while it is disabled or removed. */
  timing: v.string(),
  /** The runs that were due up to then are accounted for. */
  cursor: timeField,
  lastRun: v.optional(
    v.object({
      startedAt: timeField,
      /** The term that began it. A run of an earlier term that has no `outcome` was interrupted. */
      epoch: v.string(),
      outcome: v.optional(v.picklist(["succeeded", "failed"])),
      error: v.optional(noteField),
    }),
  ),
  lastMissed: v.optional(
    v.object({ count: countField, first: timeField, last: timeField, isCut: v.boolean() }),
  ),
});
export type ScheduleRecord = v.InferOutput<typeof scheduleRecordSchema>;
