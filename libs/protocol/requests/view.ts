import * as v from "valibot";
import { viaField } from "../events/job-events.ts";
import { mapField, namesField } from "../fields.ts";

/** A regular expression for the whole of an argument. Null takes any, but the argument must be there. */
const limitField = v.nullable(v.string());

/** The calls that a rule permits: a regular expression for the function's whole name, and limits on arguments. */
const callRuleSchema = v.object({ fun: v.string(), args: v.array(limitField), kwargs: mapField(limitField) });
export type CallRule = v.InferOutput<typeof callRuleSchema>;

/** A user's rules with their targets resolved: all that it takes to tell which jobs the user may see. */
export const viewSchema = v.object({
  user: v.string(),
  via: viaField,
  /** Without `minions`, a grant is for every id. */
  grants: v.array(v.object({ calls: v.array(callRuleSchema), minions: v.optional(namesField) })),
});
export type View = v.InferOutput<typeof viewSchema>;
