import * as v from "valibot";
import { childMethod, maybe, nothing, RemoteObject } from "../child/index.ts";
import {
  bytesField,
  type Call,
  callSchema,
  dictField,
  jidField,
  mapField,
  namesField,
  outcomeField,
  publishRequest,
  type StepSummary,
  selectionSchema,
  stepNameSchema,
  stepSummarySchema,
  valueField,
} from "../protocol/index.ts";
import type { Value } from "../python/index.ts";

/** What the master and an orchestration's engine say to each other. */

const orderSchema = v.object({
  jid: jidField,
  call: callSchema,
  /** The master's configuration. */
  opts: dictField,
  /** It may use the fleet, but not the master's host. */
  isConfined: v.boolean(),
  /** What `keepPlan` was given, once it is on record. */
  plan: v.optional(bytesField),
  /** What `end` was given, by the step's key. */
  ended: mapField(bytesField),
  /** Until there is a plan: what the run that this one resumes returned. */
  resumed: v.optional(valueField),
});
export type Order = v.InferOutput<typeof orderSchema>;

const answerSchema = v.object({ value: valueField, retcode: v.number() });
export type Answer = v.InferOutput<typeof answerSchema>;

/** Cancelling the call kills what runs on the master's host. */
export const orchestrate = childMethod("orchestrate", orderSchema, answerSchema);

const stepSchema = v.object({ key: v.string(), name: stepNameSchema });
export type Step = v.InferOutput<typeof stepSchema>;

/** The step's actions are numbered in the order in which it asks for them, so a replay finds its own. */
const actionSchema = v.object({ ...stepSchema.entries, number: v.number() });
export type Action = v.InferOutput<typeof actionSchema>;

const beginningSchema = v.variant("standing", [
  /** `acting`: it began earlier, and has begun an action. */
  v.object({ standing: v.picklist(["new", "acting"]) }),
  /** The step must not run. After `stopped`, no other may. */
  v.object({ standing: v.picklist(["interrupted", "stopped"]), reason: v.string() }),
]);
export type Beginning = v.InferOutput<typeof beginningSchema>;

const childRequestSchema = v.pick(publishRequest, ["target", "calls", "timeoutSeconds", "subset", "batch"]);
export type ChildRequest = v.InferOutput<typeof childRequestSchema>;

const childJobSchema = v.object({
  /** Absent when the target selected no minion. */
  jid: v.optional(jidField),
  runs: v.array(v.object({ minion: v.string(), outcome: outcomeField, reason: v.optional(v.string()) })),
  undecided: selectionSchema.entries.undecided,
});
export type ChildJob = v.InferOutput<typeof childJobSchema>;

const runnerAnswerSchema = v.object({ value: valueField, failed: v.boolean(), jid: v.optional(jidField) });
export type RunnerAnswer = v.InferOutput<typeof runnerAnswerSchema>;

const waitSchema = v.object({
  tag: v.string(),
  ids: namesField,
  idField: v.string(),
  timeoutSeconds: v.number(),
});
export type Wait = v.InferOutput<typeof waitSchema>;

const waitResultSchema = v.object({ seen: namesField, hasGap: v.boolean() });
export type WaitResult = v.InferOutput<typeof waitResultSchema>;

/** The master, as an engine sees it. What a call records is in the log before it resolves. */
export interface Conductor {
  keepPlan(plan: Uint8Array): Promise<void>;
  /** A step that `actsHere` is never begun twice. Any other acts only through the calls below, which repeat nothing. */
  begin(step: Step, actsHere: boolean): Promise<Beginning>;
  end(step: Step, summary: StepSummary, result: Uint8Array): Promise<void>;
  /** Resolves once the job is closed. */
  runJob(action: Action, request: ChildRequest): Promise<ChildJob>;
  /** What each minion returned to a job that `runJob` gave. */
  returnsOf(jid: string): Promise<Map<string, Value>>;
  /** A template's call is no action, and is not recorded. */
  runRunner(action: Action | undefined, call: Call): Promise<RunnerAnswer>;
  /** Resolves once an event has come from each id, or the time is up. */
  waitForEvents(action: Action, wait: Wait): Promise<WaitResult>;
}

export const CONDUCTOR = new RemoteObject<Conductor>("conductor", {
  keepPlan: [v.tuple([bytesField]), nothing],
  begin: [v.tuple([stepSchema, v.boolean()]), beginningSchema],
  end: [v.tuple([stepSchema, stepSummarySchema, bytesField]), nothing],
  runJob: [v.tuple([actionSchema, childRequestSchema]), childJobSchema],
  returnsOf: [v.tuple([jidField]), mapField(valueField)],
  runRunner: [v.tuple([maybe(actionSchema), callSchema]), runnerAnswerSchema],
  waitForEvents: [v.tuple([actionSchema, waitSchema]), waitResultSchema],
});

/** Runs an order's states. `killed` ends what runs on the master's host, and `ended` the engine itself. */
export type Engine = (
  order: Order,
  conductor: Conductor,
  signals: { readonly killed: AbortSignal; readonly ended: AbortSignal },
) => Promise<Answer>;
