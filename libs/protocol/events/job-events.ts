import * as v from "valibot";
import {
  bytesField,
  countField,
  dictField,
  jidField,
  mapField,
  namesField,
  secondsField,
  timeField,
  valueField,
} from "../fields.ts";
import { causeSchema, orchestrationSchema } from "./orchestration-events.ts";

/** What the master records about a job, on the subject `subjects.job`. */

export const callSchema = v.object({ fun: v.string(), args: v.array(valueField), kwargs: dictField });
export type Call = v.InferOutput<typeof callSchema>;

export const targetSchema = v.object({
  type: v.string(),
  expr: v.union([v.string(), namesField]),
  delimiter: v.optional(v.string()),
});
export type TargetRequest = v.InferOutput<typeof targetSchema>;

const batchSchema = v.object({
  /** How many may be in flight at each stage of a ramp; the last size holds to the end. */
  sizes: v.pipe(v.array(v.pipe(countField, v.minValue(1))), v.minLength(1)),
  waitSeconds: secondsField,
  /** The rest are skipped once this many minions have erred; 0 counts as 1. */
  maxErrors: v.optional(countField),
});
export type Batch = v.InferOutput<typeof batchSchema>;

/** Why each minion was on or off the roster. It holds no fact, only each term's result. */
export const selectionSchema = v.object({
  expanded: v.string(),
  /** The target's tree, for libs/targeting to read. */
  tree: v.unknown(),
  /** Minions by their term results: one character, `t`, `f` or `u`, for each term. */
  groups: v.array(v.object({ results: v.string(), minions: namesField })),
  /** Minions that the target neither selects nor excludes, by the reason. */
  undecided: v.array(v.object({ reason: v.string(), minions: namesField })),
});
export type Selection = v.InferOutput<typeof selectionSchema>;

const releaseSchema = v.object({
  minions: namesField,
  /** The start deadline, on the master's clock. */
  startBy: timeField,
  /** The term that decided it, the time on its clock, and the id of the broker that it wrote through. */
  by: v.optional(v.object({ epoch: v.string(), at: timeField, broker: v.string() })),
  /** Minions that were released before get this deadline too, unless they have had a renewal as high. */
  renewal: v.optional(countField),
});
export type Release = v.InferOutput<typeof releaseSchema>;

export const VERDICT_OUTCOMES = [
  "queued",
  "not_connected",
  "no_response",
  "lost",
  "expired",
  "skipped",
  "unknown_minion",
] as const;

const verdictSchema = v.object({
  outcome: v.picklist(VERDICT_OUTCOMES),
  reason: v.string(),
  minions: namesField,
  /** For `lost`: the connection that ended. A run that has resumed on a later one is not lost. */
  instance: v.optional(v.string()),
  session: v.optional(countField),
  /** No later event counts. An older master's verdicts lack it, and a return corrects those. */
  final: v.optional(v.boolean()),
});
export type Verdict = v.InferOutput<typeof verdictSchema>;

const stepFields = { release: v.optional(releaseSchema), verdicts: v.array(verdictSchema) };

/** One decision of the master: whom it lets start, and whom it gives up on. */
export type Step = v.InferOutput<v.ObjectSchema<typeof stepFields, undefined>>;

export const BACKENDS = ["file", "ldap", "pam"] as const;
export const backendField = v.picklist(BACKENDS);
export type Backend = (typeof BACKENDS)[number];

/** How a user came. `publisher_acl` has the rules for the first two, and `external_auth` for a backend's. */
export const viaField = v.picklist(["restricted", "token", ...BACKENDS]);
export type Via = v.InferOutput<typeof viaField>;

/** Digests of a publication's idempotency key with its author, and of what it asked for. */
export const idempotencySchema = v.object({ key: v.string(), request: v.string() });

export const keyedJobSchema = v.object({
  ...idempotencySchema.entries,
  /** Its author. */
  owner: v.string(),
  jid: jidField,
  sequence: countField,
  time: timeField,
});
export type KeyedJob = v.InferOutput<typeof keyedJobSchema>;

export const publishedSchema = v.object({
  type: v.literal("published"),
  jid: jidField,
  user: v.string(),
  /** Only for a user under access rules. It is open text, so that a later release may add a way. */
  via: v.optional(v.string()),
  /** Who ran the command through sudo, by the client's own word. */
  sudoUser: v.optional(v.string()),
  /** Several make a compound command, whose return is keyed by function. */
  calls: v.pipe(v.array(callSchema), v.minLength(1)),
  /** The secrets that are masked in the arguments, sealed for the master. */
  sealedCalls: v.optional(bytesField),
  target: targetSchema,
  roster: namesField,
  selection: v.optional(selectionSchema),
  timeoutSeconds: secondsField,
  queueSeconds: v.optional(secondsField),
  jobTimeoutSeconds: v.optional(secondsField),
  batch: v.optional(batchSchema),
  stream: v.optional(v.boolean()),
  retryOf: v.optional(jidField),
  /** The name of the minion's schedule entry that ran it. */
  schedule: v.optional(v.string()),
  /** `brine-call` ran it, on the minion itself. */
  isLocal: v.optional(v.boolean()),
  idempotency: v.optional(idempotencySchema),
  /** The counts of `retired` in the minions' and the author's records at the time, where they had one. */
  retiredKeys: v.optional(mapField(countField)),
  retiredCredentials: v.optional(countField),
  /** Why the master published it by itself. */
  cause: v.optional(causeSchema),
  orchestration: v.optional(orchestrationSchema),
  ...stepFields,
});
export type Published = v.InferOutput<typeof publishedSchema>;

export const advancedSchema = v.object({ type: v.literal("advanced"), jid: jidField, ...stepFields });

export const cancelledSchema = v.object({
  type: v.literal("cancelled"),
  jid: jidField,
  user: v.string(),
  /** The minions on which the job is to be ended as well. */
  kill: v.optional(namesField),
});

export const killOrderSchema = v.object({ jid: jidField, minion: v.string(), user: v.string() });
export type KillOrder = v.InferOutput<typeof killOrderSchema>;

/** A master takes or keeps the lead. Any other that reads this stands by. */
export const leadingSchema = v.object({
  type: v.literal("leading"),
  epoch: v.string(),
  host: v.string(),
  at: timeField,
});
