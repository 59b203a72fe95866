import * as v from "valibot";
import { roleField } from "../events/fact-events.ts";
import { callSchema, selectionSchema, targetSchema } from "../events/job-events.ts";
import {
  bytesField,
  countField,
  dictField,
  jidField,
  nameField,
  namesField,
  secondsField,
  timeField,
  valueField,
} from "../fields.ts";
import { method } from "./method.ts";

/** What operators ask of the master. */

const nothing = v.object({});

/** Reserves a jid, so that a client can name it and retry with it whatever becomes of `publishJob`. */
export const ticketSchema = v.object({
  jid: jidField,
  expiresAt: timeField,
  /** Binds it to a user under access rules, who may not choose a jid. */
  proof: v.optional(v.string()),
  /** The master knows idempotency keys. An older one would pass over them. */
  takesKeys: v.optional(v.boolean()),
});
export type Ticket = v.InferOutput<typeof ticketSchema>;
export const TICKET_LIFE_MS = 60_000;
export const takeTicket = method("operate", "ticket", nothing, ticketSchema);

/** How long a minion has to start the job. */
const timeoutField = v.optional(v.pipe(secondsField, v.gtValue(0)));

export const idempotencyKeyField = v.pipe(v.string(), v.minLength(1), v.maxLength(255));

/** Without `timeoutSeconds`, or with `prefersMasterTimeout`, the job gets the master's `timeout`. */
export const publishRequest = v.object({
  ticket: ticketSchema,
  target: targetSchema,
  calls: v.pipe(v.array(callSchema), v.minLength(1)),
  timeoutSeconds: timeoutField,
  prefersMasterTimeout: v.optional(v.boolean()),
  queueSeconds: v.optional(secondsField),
  jobTimeoutSeconds: v.optional(secondsField),
  /** Runs on this many of the selected minions, drawn from the connected ones first. */
  subset: v.optional(v.pipe(countField, v.minValue(1))),
  batch: v.optional(
    v.object({
      /** As typed after `-b`: `5`, `10%`, or a ramp such as `1,10%,50%`. */
      sizes: v.string(),
      waitSeconds: v.optional(secondsField),
      /** The rest are skipped once this many minions have erred; `--failhard` is 1, and 0 counts as 1. */
      maxErrors: v.optional(countField),
    }),
  ),
  stream: v.optional(v.boolean()),
  retryOf: v.optional(jidField),
  /** The caller's own name for this publication. Asking again under it gives the same job. */
  idempotencyKey: v.optional(idempotencyKeyField),
});

export const publishJob = method(
  "operate",
  "publish",
  publishRequest,
  v.object({
    /** Where the job is in the log; absent when the target selected no accepted minion. */
    sequence: v.optional(countField),
    undecided: selectionSchema.entries.undecided,
    /** The job that the idempotency key named already. `sequence` is then that job's. */
    earlierJid: v.optional(jidField),
  }),
);

/** Publishes a job again, under the ticket's jid, to the accepted minions that no attempt has reached. */
export const retryJob = method(
  "operate",
  "retry",
  v.object({
    ticket: ticketSchema,
    jid: jidField,
    /** Adds the minions whose last attempt ended so. */
    also: v.array(v.picklist(["failed", "killed", "lost"])),
    /** By default, the first job's. */
    timeoutSeconds: timeoutField,
    stream: v.optional(v.boolean()),
  }),
  v.union([
    v.object({
      /** Where the new job is in the log; absent when no minion was left to retry. */
      sequence: v.optional(countField),
      minions: namesField,
      leftOut: v.array(v.object({ reason: v.string(), minions: namesField })),
    }),
    /** Why the master can't tell who has run the job. Unlike an `unavailable` error, it means nothing was published. */
    v.object({ undecidable: v.string() }),
  ]),
);

/** With `omitsGroups`, the selection may lack its groups, which name every minion of the fleet. */
export const resolveTarget = method(
  "read",
  "resolve",
  v.object({ target: targetSchema, omitsGroups: v.optional(v.boolean()) }),
  v.object({ matched: namesField, unknown: namesField, selection: selectionSchema }),
);

/** Skips every minion that hasn't been sent the job. With `kill`, it also ends the job where it runs. */
export const cancelJob = method(
  "operate",
  "cancel",
  v.object({ jid: jidField, kill: v.boolean() }),
  v.object({
    wasOpen: v.boolean(),
    skipped: namesField,
    underWay: namesField,
    /** With `kill`: those of `underWay` that are offline, and get it when they are back. */
    away: v.optional(namesField),
    /** With `kill`: where the job may go on, since the minion has restarted or has no accepted key. */
    outOfReach: v.optional(namesField),
    /** Why the master can't tell where a closed job may still run. No kill was ordered. */
    undecidable: v.optional(v.string()),
  }),
);

/** Where an open or recently closed job is in the log. It works while the database is down. */
export const locateJob = method(
  "read",
  "locate",
  v.object({ jid: jidField }),
  v.object({ sequence: v.optional(countField) }),
);

/** Every accepted minion, from presence. */
export const listMinions = method(
  "read",
  "minions",
  nothing,
  v.array(
    v.object({
      minion: v.string(),
      connected: v.boolean(),
      since: v.optional(timeField),
      evidence: v.string(),
      /** Connected, and its grains are in the log. */
      targetable: v.boolean(),
      version: v.optional(v.string()),
      /** The address of each process that holds its key; more than one is a conflict. */
      addresses: namesField,
    }),
  ),
);

const keyListing = v.array(
  v.object({
    minion: v.string(),
    state: v.picklist(["accepted", "denied", "unaccepted", "rejected"]),
    publicKey: v.string(),
    fingerprint: v.string(),
  }),
);

export const listKeys = method(
  "read",
  "keys",
  nothing,
  v.object({ keys: keyListing, masterFingerprint: v.string() }),
);

/** Keys are named with their public half, so that what changes is what the admin was shown. */
export const changeKeys = method(
  "administer",
  "change-keys",
  v.object({
    action: v.picklist(["accept", "reject", "delete"]),
    /** With its `exchangeKey`, a key can be accepted for a free id before its host has asked. */
    keys: v.array(
      v.object({ minion: v.string(), publicKey: v.string(), exchangeKey: v.optional(bytesField) }),
    ),
  }),
  v.object({ changed: namesField }),
);

export const listOperators = method(
  "read",
  "operators",
  nothing,
  v.array(v.object({ name: v.string(), role: roleField, state: v.picklist(["issued", "revoked"]) })),
);

/** The caller makes the key pair, so no secret crosses the bus. An earlier credential of that name is revoked. */
export const issueOperator = method(
  "administer",
  "issue-operator",
  v.object({ name: nameField, role: roleField, publicKey: v.string() }),
  v.object({ jwt: v.string() }),
);

export const revokeOperator = method(
  "administer",
  "revoke-operator",
  v.object({ name: v.string() }),
  nothing,
);

export const MAX_SEAL_KEYS = 1000;

/** The keys that open what was masked under these labels, in order. Only operators and admins can hear the reply. */
export const fetchSealKeys = method(
  "operate",
  "seal-keys",
  v.pipe(v.array(bytesField), v.maxLength(MAX_SEAL_KEYS)),
  v.array(bytesField),
);

const runnerRequest = v.object({ fun: v.string(), args: v.array(valueField), kwargs: dictField });
const runnerReply = v.object({
  value: valueField,
  failed: v.boolean(),
  warnings: v.optional(v.array(v.string())),
  outputter: v.optional(v.string()),
});

/** Has the master run a runner, with the rights that this family of subjects proves, or that a user's rules grant. */
export function runOnMaster(right: "read" | "operate" | "administer") {
  return method(right, "runner", runnerRequest, runnerReply);
}
