import * as v from "valibot";
import { childMethod, maybe, nothing, notification } from "../../child/index.ts";
import { bytesField, countField, dictField, mapField, namesField, valueField } from "../../protocol/index.ts";

/** What passes between the pool and a worker. */

const questionSchema = v.variant("kind", [
  v.object({ kind: v.literal("pillar") }),
  v.object({ kind: v.literal("top") }),
  v.object({ kind: v.literal("explain"), key: v.string() }),
]);
export type Question = v.InferOutput<typeof questionSchema>;

const orderSchema = v.object({
  serial: countField,
  question: questionSchema,
  id: v.string(),
  /** Packed against the batch's `commonGrains`. */
  grains: bytesField,
  pillarenv: v.optional(v.string()),
  /** Asks for a `progress` message before each file, to learn which one kills the process. */
  announces: v.boolean(),
  /** Its answer may go with that of the next order, for which its caller waits too. */
  mayWait: v.boolean(),
});
export type Order = v.InferOutput<typeof orderSchema>;

/** How long a file that ran away for other minions may take now; 0 for not at all. */
const restrictionSchema = v.object({ limitMs: countField, firstReason: v.string() });
export type Restriction = v.InferOutput<typeof restrictionSchema>;

const batchSchema = v.object({
  revision: v.string(),
  /** Encoded. */
  config: bytesField,
  siteModules: namesField,
  restrictions: mapField(restrictionSchema),
  commonGrains: dictField,
  logsDebug: v.boolean(),
  orders: v.array(orderSchema),
});
export type Batch = v.InferOutput<typeof batchSchema>;

const failureSchema = v.object({
  file: v.string(),
  line: v.optional(v.number()),
  message: v.string(),
  /** Set when the file cost much time before failing. It is the cause alone, without file and line. */
  runaway: v.optional(v.string()),
  /** The tree alone doesn't explain it, so another try may succeed. */
  isTransient: v.optional(v.boolean()),
});
export type Failure = v.InferOutput<typeof failureSchema>;

const answerSchema = v.object({
  /** Each top-level key with its value, encoded as a pair, so that the master can share equal ones. */
  entries: v.array(bytesField),
  /** What gpg decrypted of them. */
  decrypted: v.optional(namesField),
  failure: v.optional(failureSchema),
  /** It depends on more than the revision and the grains. */
  isVolatile: v.optional(v.boolean()),
  warnings: v.array(v.string()),
  logLines: v.array(v.tuple([v.picklist(["debug", "warn"]), v.string()])),
  probes: v.array(v.tuple([v.string(), v.picklist(["file", "directory", "none"])])),
  /** The time taken by each file that rendered, the first time in its batch. */
  renderMs: v.array(v.tuple([v.string(), v.number()])),
});
export type Answer = v.InferOutput<typeof answerSchema>;

/** It returns when the worker is idle again. Cancelling it ends the batch after the order in hand. */
export const compileBatch = childMethod("compile", batchSchema, nothing);

/** The worker's one call, for `saltutil.runner`. */
export const runRunner = childMethod(
  "runner",
  v.object({ fun: v.string(), args: v.array(valueField), kwargs: dictField }),
  valueField,
);
export type RunnerRequest = v.InferOutput<typeof runRunner.request>;

export const ready = notification("ready", nothing);
/** A sign of life, with the file that is about to be rendered if the order asked for that. */
export const progress = notification("progress", maybe(v.string()));
export const answered = notification(
  "answered",
  v.array(v.object({ serial: countField, answer: answerSchema })),
);

export function emptyAnswer(failure?: Failure): Answer {
  return { entries: [], failure, warnings: [], logLines: [], probes: [], renderMs: [] };
}
