import * as v from "valibot";
import { valueField } from "../../../libs/protocol/index.ts";

export const callResultSchema = v.object({
  value: valueField,
  retcode: v.number(),
  success: v.boolean(),
  outputter: v.optional(v.string()),
  unknownFunction: v.optional(v.boolean()),
  /** The job asks for this as its last act. */
  reboot: v.optional(v.object({ timeoutSeconds: v.number(), delayMinutes: v.number() })),
});

export type CallResult = Readonly<v.InferOutput<typeof callResultSchema>>;
