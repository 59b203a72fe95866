import * as v from "valibot";
import { bytesField, dictField, jidField, timeField, valueField } from "../fields.ts";

/** The most that a minion's event may take, encoded. */
export const MAX_FIRED_BYTES = 64 * 1024;
const MAX_TAG_LENGTH = 1024;

/** A tagged event that a minion sends of its own accord. The sender is named by the subject. */
export const firedSchema = v.object({
  type: v.literal("fired"),
  /** Entries of one minion with the same id are copies of one event. Another minion may claim the same id. */
  id: v.pipe(v.string(), v.regex(/^[\w-]{1,64}$/)),
  tag: v.string(),
  data: valueField,
  /** The secrets that are masked in the tag and the data, sealed for the master. */
  sealed: v.optional(bytesField),
  /** By the minion's own account; it may have waited in the spool since. */
  firedAt: timeField,
  /** The job that sent it. */
  job: v.optional(jidField),
  /** The beacon that sent it. Salt shows such an event's data at the top level, and any other's under `data`. */
  beacon: v.optional(v.string()),
  /** Of a start event: those that `start_event_grains` names. */
  grains: v.optional(dictField),
});
export type Fired = v.InferOutput<typeof firedSchema>;

const MASTER_TAG =
  /^(brine|syndic|salt\/(auth|batch|cloud|engines|event|fileserver|job|join|key|netapi|operator|presence|queue|reactors?|run|schedule|stats|syndic|unreadable|wheel))(\/|$)/;
/** The part that follows names a minion. */
const BEFORE_MINION_ID = /^salt\/(minion|beacon|state_result(\/[^/]*)?)(\/|$)/;

export function startTagOf(minion: string): string {
  return `salt/minion/${minion}/start`;
}

/** Why this minion may not send an event with this tag, if it may not. */
export function refusalOfTag(minion: string, tag: string): string | undefined {
  if (tag === "" || tag.length > MAX_TAG_LENGTH || /[^ -~\xa0-\uffff]/.test(tag) || !tag.isWellFormed())
    return `An event's tag is 1 to ${MAX_TAG_LENGTH} characters, with no control character.`;
  const remedy = "Choose a tag of your own, such as myapp/deployed.";
  const [reserved] = MASTER_TAG.exec(tag) ?? [];
  if (reserved) return `Only the master may send a tag that starts with ${reserved}. ${remedy}`;
  const [prefix] = BEFORE_MINION_ID.exec(tag) ?? [];
  if (prefix && tag.slice(prefix.length).split("/")[0] !== minion)
    return `In a tag, only the sender's own id may follow ${prefix}. ${remedy}`;
  return undefined;
}
