import * as v from "valibot";
import { countField, namesField } from "../protocol/plain-fields.ts";
import { about, next, textOrNull, timeOrNull } from "./common.ts";

export const loginSchema = v.object({
  user: v.string(),
  via: about("The backend, or `token`.", v.string()),
  groups: namesField,
  expires_at: timeOrNull,
  rules: about("The user's rules, as the master's config has them.", v.array(v.unknown())),
});

export const rightsSchema = v.object({ runners: namesField });

const KEY_STATES = ["accepted", "unaccepted", "rejected", "denied"] as const;

export const keyListSchema = v.object({
  keys: v.array(v.object({ minion: v.string(), state: v.picklist(KEY_STATES), fingerprint: v.string() })),
  master_fingerprint: v.string(),
});

export const keyChangeSchema = v.object({
  states: about("Of the keys that the id has afterwards.", v.array(v.picklist(KEY_STATES))),
});

export const auditSchema = v.object({
  records: v.array(
    v.object({
      id: v.string(),
      at: timeOrNull,
      user: textOrNull,
      action: v.string(),
      subject: textOrNull,
      allowed: v.boolean(),
      via: textOrNull,
      sudo_user: textOrNull,
      source: textOrNull,
      detail: textOrNull,
      count: about("1, but for the action flood.", countField),
    }),
  ),
  next,
});
