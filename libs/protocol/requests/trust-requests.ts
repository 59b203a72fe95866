import * as v from "valibot";
import { countField, nameField, namesField, secondsField, timeField } from "../fields.ts";
import { method } from "./method.ts";

/** Join files, and the rotation of the fleet's keys. */

const nothing = v.object({});

/** The caller makes the key pair, so no secret crosses the bus. An earlier file of that name is refused from now on. */
export const issueJoinFile = method(
  "administer",
  "issue-join-file",
  v.object({ name: nameField, publicKey: v.string(), lifeSeconds: v.optional(secondsField) }),
  v.object({
    jwt: v.string(),
    masterKey: v.string(),
    brokers: namesField,
    ca: v.optional(v.string()),
    edition: v.optional(countField),
    expiresAt: v.optional(timeField),
  }),
);

export const revokeJoinFile = method(
  "administer",
  "revoke-join-file",
  v.object({ name: v.string() }),
  nothing,
);

export const listJoinFiles = method(
  "read",
  "join-files",
  nothing,
  v.array(
    v.object({
      name: v.string(),
      /** `retired`: the keys that signed it have been rotated. */
      state: v.picklist(["valid", "expired", "revoked", "retired"]),
      expiresAt: v.optional(timeField),
    }),
  ),
);

export const readRotation = method(
  "read",
  "rotation",
  nothing,
  v.object({
    /** Of the papers that the leading master hands out. */
    edition: v.optional(countField),
    isRotating: v.boolean(),
    /** Accepted minions that haven't stored those papers. */
    minions: v.array(v.object({ minion: v.string(), connected: v.boolean(), evidence: v.string() })),
    /** Those whose credential the end of the rotation would void. */
    operators: namesField,
  }),
);
