import * as v from "valibot";
import { dictField, jidField, namesField, valueField } from "../fields.ts";
import { callSchema } from "./job-events.ts";

/** Events that the master logs on someone's word. `via` is as in a published job. */

/** A hook of the API, or what the runner `event.send` sent. A hook that needed no login has no `user`. */
export const taggedSchema = v.object({
  type: v.literal("tagged"),
  tag: v.string(),
  data: dictField,
  user: v.optional(v.string()),
  via: v.optional(v.string()),
  /** The reactor files that led to it, earliest first. */
  chain: v.optional(namesField),
});
export type TaggedEvent = v.InferOutput<typeof taggedSchema>;

/** A runner that nobody waits for has begun or, with `result`, ended. */
export const runnerRunSchema = v.object({
  type: v.literal("runner"),
  jid: jidField,
  user: v.string(),
  via: v.optional(v.string()),
  call: callSchema,
  result: v.optional(v.object({ value: valueField, success: v.boolean() })),
});
export type RunnerRun = v.InferOutput<typeof runnerRunSchema>;

/** The tags of the API's hooks begin with this. */
export const HOOK_TAG = "salt/netapi/hook";
