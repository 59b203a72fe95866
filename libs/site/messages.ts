import * as v from "valibot";
import { childMethod } from "../child/index.ts";
import { bytesField, countField, namesField, valueField } from "../protocol/index.ts";

/** What Brine asks of Python, which python/brine_site/serve.py answers. callbacks.ts has the other way. */

const failureSchema = v.object({
  reason: v.string(),
  /** The innermost place in the site's own code. */
  file: v.optional(v.string()),
  line: v.optional(countField),
  /** `lacking` means that it works in Salt, and `stopped` that another try would fare no better. */
  cause: v.optional(v.picklist(["arguments", "lacking", "stopped"])),
});
export type Failure = v.InferOutput<typeof failureSchema>;

const replySchema = v.union([
  v.object({ failure: failureSchema }),
  /** The value is encoded, so that one which can't be is a failure like any other. */
  v.object({ value: bytesField, retcode: v.number() }),
]);

/** The child comes from the same release, so only what it sends is validated. */
export function pythonMethod(name: "load" | "call" | "render") {
  return childMethod(name, v.record(v.string(), v.unknown()), replySchema);
}

const functionSchema = v.object({
  name: v.string(),
  /** Its name in Python, which `__func_alias__` may have changed. */
  attribute: v.string(),
  doc: v.string(),
  params: v.array(v.object({ name: v.string(), fallback: v.optional(valueField) })),
  varargs: v.optional(v.string()),
  varkwargs: v.optional(v.string()),
});
export type Described = v.InferOutput<typeof functionSchema>;

export const loadedSchema = v.variant("state", [
  v.object({ state: v.literal("loaded"), names: namesField, functions: v.array(functionSchema) }),
  v.object({ state: v.literal("declined"), reason: v.string(), isLacking: v.boolean() }),
  /** Its own import or `__virtual__` is what asks. */
  v.object({ state: v.literal("loading") }),
]);
