import * as v from "valibot";
import { bytesField, countField, jidField, namesField, timeField } from "../fields.ts";

/** What the master records about reactors, on the subject `subjects.job`. */

/** One file of the `reactor` key, with the glob of the tags that it answers. */
export const reactorSchema = v.object({ pattern: v.string(), file: v.string() });
export type ReactorEntry = v.InferOutput<typeof reactorSchema>;

/** An event that one file is to answer. Its data stays in the log. */
export const triggerSchema = v.object({
  file: v.string(),
  /** The minion that sent it, or nothing. With `id` it names the event, wherever in the log its copies stand. */
  sender: v.string(),
  id: v.string(),
  tag: v.string(),
  sequence: countField,
  time: timeField,
  /** The job that the event is about, or that sent it. */
  job: v.optional(jidField),
  /** The files whose reactions led to the event, earliest first. */
  chain: v.optional(namesField),
  /** So many events after this one found the file's queue full. */
  dropped: v.optional(countField),
});
export type Trigger = v.InferOutput<typeof triggerSchema>;

const endingSchema = v.object({
  outcome: v.picklist(["published", "succeeded", "failed", "no_minions", "interrupted", "stopped"]),
  detail: v.optional(v.string()),
});
export type Ending = v.InferOutput<typeof endingSchema>;

/** An action to carry out, or with `ending` one that never will be, such as a failed render. */
const reactionSchema = v.object({
  /** Its job has this jid, however often its publication is tried. */
  jid: jidField,
  /** Its id in the file. */
  name: v.optional(v.string()),
  /** With its kind, as in `local.cmd.run`. */
  fun: v.optional(v.string()),
  target: v.optional(v.string()),
  note: v.optional(v.string()),
  /** The action with its arguments, for masters only. */
  sealed: v.optional(bytesField),
  ending: v.optional(endingSchema),
});
export type Reaction = v.InferOutput<typeof reactionSchema>;

/** For each trigger only the first decision counts. */
const decisionSchema = v.object({
  trigger: triggerSchema,
  reactions: v.array(reactionSchema),
  /** The entry proved to be no event, as a return from off the roster is. A later copy may be one. */
  isVoid: v.optional(v.boolean()),
});
export type Decision = v.InferOutput<typeof decisionSchema>;

export const reactedSchema = v.object({
  type: v.literal("reacted"),
  /** The reactors that answer the events after this one. */
  reactors: v.optional(v.array(reactorSchema)),
  decisions: v.optional(v.array(decisionSchema)),
  /** Runners that are about to run, and that no other master may run again. */
  begun: v.optional(v.array(jidField)),
  /** A reaction also ends when its job is published. */
  ended: v.optional(v.array(v.object({ jid: jidField, ...endingSchema.entries }))),
});
export type Reacted = v.InferOutput<typeof reactedSchema>;

const owedReactionSchema = v.object({
  trigger: triggerSchema,
  reaction: reactionSchema,
  hasBegun: v.optional(v.boolean()),
  /** Its decision was written back after another master had decided the same event. */
  isRepeat: v.optional(v.boolean()),
});
export type OwedReaction = v.InferOutput<typeof owedReactionSchema>;

/** The reactors' place in the log, for a checkpoint. */
export const reactorSnapshotSchema = v.object({
  reactors: v.array(reactorSchema),
  waiting: v.array(triggerSchema),
  owed: v.array(owedReactionSchema),
  /** By sender: the keys of the latest triggers that were decided, with their times. */
  decided: v.array(v.tuple([v.string(), v.array(v.tuple([v.string(), timeField]))])),
});
export type ReactorSnapshot = v.InferOutput<typeof reactorSnapshotSchema>;
