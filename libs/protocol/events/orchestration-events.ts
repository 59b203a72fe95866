import * as v from "valibot";
import { bytesField, countField, jidField, namesField, timeField } from "../fields.ts";

/** What the master records about an orchestration, and about why it published a job by itself. */

export const causeSchema = v.variant("kind", [
  /** `key` names the step in the record of the orchestration `jid`, and `id` is its state's id. */
  v.object({ kind: v.literal("step"), jid: jidField, key: v.string(), id: v.string() }),
  /** `reaction` names what answered the event, and `jid` is the job that the event came from, if any. */
  v.object({
    kind: v.literal("event"),
    sequence: countField,
    time: timeField,
    tag: v.string(),
    reaction: v.string(),
    jid: v.optional(jidField),
    /** The reactor files that led to this job, its own last. */
    chain: v.optional(namesField),
  }),
]);
export type Cause = v.InferOutput<typeof causeSchema>;

/** Makes a published job an orchestration. Its roster is empty, so an older reader takes it for closed. */
export const orchestrationSchema = v.object({
  /** Its steps have the rights of its user's role, those of their rules, or all. */
  rights: v.picklist(["role", "rules", "all"]),
  groups: v.optional(namesField),
  /** How many orchestrations it is inside of. */
  depth: countField,
  /** The call with its pillar, for masters only. */
  sealedCall: bytesField,
});
export type Orchestration = v.InferOutput<typeof orchestrationSchema>;

export const stepNameSchema = v.object({ id: v.string(), fun: v.string(), sls: v.optional(v.string()) });
export type StepName = v.InferOutput<typeof stepNameSchema>;

export const stepSummarySchema = v.object({
  result: v.nullable(v.boolean()),
  changed: v.boolean(),
  comment: v.string(),
});
export type StepSummary = v.InferOutput<typeof stepSummarySchema>;

/**
 * One line of an orchestration's record: something begins or, with `sealedResult`, has ended. That is its plan, a
 * step, or one of a step's actions. For each key only the first beginning and the first end count.
 */
export const steppedSchema = v.object({
  type: v.literal("stepped"),
  jid: jidField,
  key: v.string(),
  /** For a step, and for an action with a `child`. */
  step: v.optional(stepNameSchema),
  /** The jid under which the action publishes its job, however often that is tried. */
  child: v.optional(jidField),
  sealedResult: v.optional(bytesField),
  summary: v.optional(stepSummarySchema),
});
export type Stepped = v.InferOutput<typeof steppedSchema>;

export const recordLineSchema = v.object({
  beganAt: timeField,
  child: v.optional(jidField),
  sealedResult: v.optional(bytesField),
});
export type RecordLine = v.InferOutput<typeof recordLineSchema>;
