import * as v from "valibot";
import {
  bytesField,
  countField,
  int32Field,
  jidField,
  nameField,
  noteField,
  secondsField,
  timeField,
  valueField,
} from "../fields.ts";
import { issuerOf } from "../jid.ts";
import { callSchema } from "./job-events.ts";

/** What a minion records about its own runs. Its id comes from the subject. */

/** Names one minion process. */
export const instanceField = v.pipe(v.string(), v.regex(/^[\w-]{1,64}$/));

/** Sent before the job starts, and again on each later connection while it runs, by any process that adopts it too. */
export const startedSchema = v.object({
  type: v.literal("started"),
  jid: jidField,
  instance: instanceField,
  /** Counts the process's connections. */
  session: countField,
  pid: v.optional(int32Field),
  /** The job is rebooting its host, which is to be back within this many seconds. */
  rebootSeconds: v.optional(secondsField),
});

/** This process has not started the job, and never will. */
export const declinedSchema = v.object({
  type: v.literal("declined"),
  jid: jidField,
  instance: instanceField,
  reason: noteField,
  /** As in a verdict. */
  final: v.optional(v.boolean()),
  /** It counts only if this process's `started` holds the run. */
  ifHeld: v.optional(v.boolean()),
});

/** The journal shows that an earlier process died with the job unfinished. */
export const interruptedSchema = v.object({ type: v.literal("interrupted"), jid: jidField });

const resultFields = {
  retcode: int32Field,
  success: v.boolean(),
  /** What ended it, when a kill, a time limit or a signal did. */
  killed: v.optional(noteField),
  outputter: v.optional(noteField),
  durationMs: v.optional(v.pipe(v.number(), v.minValue(0), v.maxValue(1e12))),
  value: valueField,
  /** The secrets that are masked in the value, sealed for the master. */
  sealed: v.optional(bytesField),
};

export type RunResult = v.InferOutput<v.ObjectSchema<typeof resultFields, undefined>>;

export const returnedSchema = v.object({ type: v.literal("returned"), jid: jidField, ...resultFields });

/** The master's own return of an orchestration, on the subject `subjects.job`. */
export const concludedSchema = v.object({ type: v.literal("concluded"), jid: jidField, ...resultFields });

/** A whole run that the minion began itself: of an entry of its schedule, or by `brine-call`. */
export const scheduledSchema = v.object({
  type: v.literal("scheduled"),
  jid: v.pipe(
    jidField,
    v.check((jid) => issuerOf(jid) === "minion", "A scheduled job's jid is odd"),
  ),
  name: noteField,
  /** Present for `brine-call`. */
  caller: v.optional(v.object({ sudoUser: v.optional(nameField) })),
  call: callSchema,
  sealedCalls: v.optional(bytesField),
  startedAt: timeField,
  /** The process died mid-run; the result's fields then mean nothing. */
  interrupted: v.optional(v.boolean()),
  ...resultFields,
});
