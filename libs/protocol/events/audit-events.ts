import * as v from "valibot";
import { countField, timeField } from "../fields.ts";

/** What the audit trail holds beyond the facts about keys and credentials. */

export const authorSchema = v.object({
  /** Only for a user under access rules. */
  via: v.optional(v.string()),
  /** Who ran the command through sudo, by the client's own word. */
  sudoUser: v.optional(v.string()),
  /** The address that a login came from. */
  source: v.optional(v.string()),
});

/** Who made a change. */
export const authorFields = { by: v.string(), author: v.optional(authorSchema) };
export type Authorship = v.InferOutput<v.ObjectSchema<typeof authorFields, undefined>>;

const deedFields = {
  /** The same wherever and however often the event stands in the log. */
  id: v.string(),
  /** Absent when nobody known is behind it. */
  user: v.optional(v.string()),
  ...authorSchema.entries,
  action: v.string(),
  subject: v.optional(v.string()),
  detail: v.optional(v.string()),
  /** More than 1 where it stands for refusals that came too fast to record each. */
  count: countField,
};

export const refusedSchema = v.object({ type: v.literal("refused"), ...deedFields });
export type Refused = v.InferOutput<typeof refusedSchema>;

/** A master has taken the lead with signing keys that the log hadn't heard of. */
export const rotationSchema = v.object({
  type: v.literal("rotation"),
  step: v.picklist(["begin", "finish"]),
  generation: v.string(),
  ...authorFields,
});

/** A row of the trail. */
export const auditRecordSchema = v.object({ ...deedFields, at: timeField, allowed: v.boolean() });
export type AuditRecord = v.InferOutput<typeof auditRecordSchema>;
