import * as v from "valibot";
import type { Dict } from "../../python/index.ts";
import { bytesField, countField, dictField, namesField, timeField, valueField } from "../fields.ts";
import { authorFields } from "./audit-events.ts";
import { targetSchema, viaField } from "./job-events.ts";

/** Each of these holds the whole truth about its subject, so only the last one need be kept. */

/** What a minion's configuration pins it to. Targets must see the pillar that its jobs do. */
export const environmentFields = { pillarenv: v.optional(v.string()), saltenv: v.optional(v.string()) };

/** Why entries of a minion's schedule, or its beacons, don't run. */
export const refusedDutiesField = v.optional(namesField);

export const grainsSchema = v.object({
  type: v.literal("grains"),
  grains: dictField,
  /** They take this many bytes, too many for the log. `grains` is then empty, and stands for nothing. */
  oversize: v.optional(countField),
  ...environmentFields,
  refusedDuties: refusedDutiesField,
});

/** Grains are a minion's own claim, but for `id`, which is the one that its key was accepted under. */
export function grainsOf(
  minion: string,
  { grains, oversize }: v.InferOutput<typeof grainsSchema>,
): Dict | undefined {
  if (oversize !== undefined) return undefined;
  return grains.get("id") === minion ? grains : new Map(grains).set("id", minion);
}

export const mineEntrySchema = v.object({
  name: v.string(),
  value: valueField,
  allow: v.optional(targetSchema),
  updatedAt: timeField,
});
export type StoredMineEntry = v.InferOutput<typeof mineEntrySchema>;

export const mineSchema = v.object({
  type: v.literal("mine"),
  entries: v.array(mineEntrySchema),
  /** The names of the entries that are left out, since they don't fit. */
  oversize: v.optional(namesField),
});

const identityFields = {
  /** The NATS user nkey. */
  publicKey: v.string(),
  /** The X25519 key from which the minion and the master derive their shared secret. */
  exchangeKey: bytesField,
};

/** Credentials of this nkey issued up to this second are void. */
const revocationsField = v.array(v.object({ publicKey: v.string(), atSeconds: v.number() }));
export type Revocations = v.InferOutput<typeof revocationsField>;

const keyChangeSchema = v.object({
  /** `deny`: another key asked for the id. `drop`: such a key was deleted or rejected. */
  action: v.picklist(["request", "accept", "reject", "delete", "deny", "drop", "suspend"]),
  publicKey: v.string(),
});
export type KeyChange = v.InferOutput<typeof keyChangeSchema>;

/** The author of a suspension. No operator can have this name, because of the space. */
export const FLOOD_GUARD = "flood guard";

export const keySchema = v.object({
  type: v.literal("key"),
  state: v.picklist(["unaccepted", "accepted", "rejected", "deleted"]),
  ...identityFields,
  /** Other keys that asked for this id. */
  denied: v.array(v.object(identityFields)),
  revocations: revocationsField,
  /** Until when the minion is cut off for flooding. */
  suspendedUntil: v.optional(timeField),
  /** How many accepted keys this id has lost, and how it lost the last. */
  retired: v.optional(v.object({ count: countField, how: v.picklist(["deleted", "rejected", "replaced"]) })),
  /** How this record differs from the one before. Release 7bed45e doesn't say. */
  change: v.optional(v.object({ id: v.string(), ...keyChangeSchema.entries })),
  ...authorFields,
});
export type KeyRecord = v.InferOutput<typeof keySchema>;

export const roleField = v.picklist(["admin", "operator", "read-only", "restricted"]);
export type Role = v.InferOutput<typeof roleField>;

export const operatorSchema = v.object({
  type: v.literal("operator"),
  state: v.picklist(["issued", "revoked"]),
  role: roleField,
  publicKey: v.string(),
  revocations: revocationsField,
  /** How often this name has lost the right to publish, and how it last did. */
  retired: v.optional(v.object({ count: countField, how: v.picklist(["revoked", "demoted"]) })),
  /** Of the keys that signed the credential; absent for the fleet's first. */
  generation: v.optional(v.string()),
  ...authorFields,
});
export type OperatorRecord = v.InferOutput<typeof operatorSchema>;

export const tokenFields = {
  kind: v.picklist(["session", "token"]),
  user: v.string(),
  via: viaField,
  /** As they were at the login. */
  groups: namesField,
  issuedAt: timeField,
  expiresAt: timeField,
};

export const tokenSchema = v.object({
  type: v.literal("token"),
  state: v.picklist(["issued", "revoked"]),
  /** The SHA-256 of a secret that is too long to guess, so whoever reads the log learns nothing from it. */
  hash: v.string(),
  ...tokenFields,
  ...authorFields,
});
export type TokenRecord = v.InferOutput<typeof tokenSchema>;

/** The name of every join file that `brine-master init` has written. */
export const INIT_JOIN_FILE = "init";

export const joinRecordSchema = v.object({
  type: v.literal("join"),
  state: v.picklist(["issued", "revoked"]),
  /** Of the file's credential. Those of `init` have no one key. */
  publicKey: v.optional(v.string()),
  generation: v.optional(v.string()),
  expiresAt: v.optional(timeField),
  /** When it was issued or revoked, on the master's own clock. */
  at: timeField,
  ...authorFields,
});
export type JoinRecord = v.InferOutput<typeof joinRecordSchema>;

/** The minion that holds this key has that edition of the fleet's papers on its disk. */
export const papersRecordSchema = v.object({
  type: v.literal("papers"),
  publicKey: v.string(),
  edition: countField,
});
export type PapersRecord = v.InferOutput<typeof papersRecordSchema>;
