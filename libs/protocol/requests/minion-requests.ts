import * as v from "valibot";
import { decode } from "../codec.ts";
import { environmentFields, mineEntrySchema, refusedDutiesField } from "../events/fact-events.ts";
import { callSchema, targetSchema } from "../events/job-events.ts";
import { instanceField } from "../events/run-events.ts";
import {
  bytesField,
  countField,
  dictField,
  jidField,
  nameField,
  namesField,
  noteField,
  secondsField,
  siteSummaryField,
  timeField,
  validate,
} from "../fields.ts";
import { method } from "./method.ts";

/** What passes between a minion and the master outside the log. All that the master says is sealed. */

export const enrolmentSchema = v.object({
  minion: nameField,
  publicKey: v.string(),
  exchangeKey: bytesField,
  nonce: v.string(),
  /** Over the other fields, by the nkey. */
  signature: bytesField,
});
export type Enrolment = v.InferOutput<typeof enrolmentSchema>;

export const enrolmentReplySchema = v.object({
  state: v.picklist(["accepted", "unaccepted", "rejected", "denied", "suspended", "full"]),
  jwt: v.optional(v.string()),
  /** With `rejected`: it is the join file that is refused, for this reason. */
  refusal: v.optional(noteField),
});
export type EnrolmentReply = v.InferOutput<typeof enrolmentReplySchema>;

/** Absent when the master can't tell. */
const site = v.optional(siteSummaryField);

const dispatchSchema = v.object({
  type: v.literal("dispatch"),
  jid: jidField,
  calls: v.pipe(v.array(callSchema), v.minLength(1)),
  user: v.string(),
  /** For `saltutil.running` only: a minion never matches targets. */
  target: targetSchema,
  /** Names the master's clock, on which the two times are. */
  epoch: v.string(),
  sentAt: timeField,
  startBy: timeField,
  jobTimeoutSeconds: v.optional(secondsField),
  stream: v.optional(v.boolean()),
  /**
   * A quick function's small return need not be acknowledged. If it doesn't reach the log, the master sends the
   * job again, without this.
   */
  sparesAck: v.optional(v.boolean()),
  /** A larger return needs `askForRoom`. Without it there is no limit. */
  returnBytes: v.optional(countField),
  site,
  /** The digest of the minion's secrets. One that holds another asks for them. A ping has none. */
  secrets: v.optional(v.string()),
  /** What the master masked in the arguments, which the return may repeat. */
  secretArguments: v.optional(namesField),
});
export type Dispatch = v.InferOutput<typeof dispatchSchema>;

/** Asks what became of a job, after a restart of the broker. It starts nothing that has side effects. */
const inquirySchema = v.object({
  ...dispatchSchema.entries,
  type: v.literal("inquiry"),
  /** No other process can have been sent the job, so this one may say that it never began. */
  isRecipient: v.boolean(),
});
export type Inquiry = v.InferOutput<typeof inquirySchema>;

/** What a minion needs to reach the fleet, after a rotation or a change of brokers. */
export const papersSchema = v.object({
  type: v.literal("papers"),
  edition: countField,
  brokers: namesField,
  ca: v.optional(v.string()),
  /** A credential with which a known key can ask for its `jwt` again. */
  enrolment: v.string(),
  jwt: v.string(),
});
export type Papers = v.InferOutput<typeof papersSchema>;

export const commandSchema = v.variant("type", [
  papersSchema,
  dispatchSchema,
  inquirySchema,
  v.object({ type: v.literal("kill"), jid: jidField, user: v.string() }),
]);
export type Command = v.InferOutput<typeof commandSchema>;

/** Live output, for `--stream`. It is not logged. */
export const outputSchema = v.object({
  jid: jidField,
  stream: v.picklist(["stdout", "stderr"]),
  bytes: bytesField,
  /** The secrets that are masked in the bytes, sealed for the master. */
  sealed: v.optional(bytesField),
});
export type Output = v.InferOutput<typeof outputSchema>;

/** Undefined for a payload that is no live output. */
export function decodeOutput(payload: Uint8Array): Output | undefined {
  try {
    return validate(outputSchema, decode(payload));
  } catch {
    return undefined;
  }
}

const clockFields = { epoch: v.string(), now: timeField };
const nothing = v.object({});

export const readClock = method("ask", "clock", v.object({ wallClock: timeField }), v.object(clockFields));

/** Sent on each connection. The master then dispatches what is released to this minion and still in time. */
export const greet = method(
  "ask",
  "greet",
  v.object({
    instance: instanceField,
    grainsDigest: v.string(),
    wallClock: timeField,
    ...environmentFields,
    refusedDuties: refusedDutiesField,
  }),
  v.object({
    ...clockFields,
    wantsGrains: v.boolean(),
    conflict: v.boolean(),
    site,
    /** Only in a large fleet: over how long its minions should spread what can wait, after an outage. */
    spreadMs: v.optional(countField),
  }),
);

/** The minion has these papers on its disk. */
export const confirmPapers = method("ask", "papers", v.object({ edition: countField }), nothing);

/** `storedBytes` of the return are in the log already. Without a refusal, the rest may follow. */
export const askForRoom = method(
  "ask",
  "room",
  v.object({ jid: jidField, bytes: countField, storedBytes: countField }),
  v.object({ refusal: v.optional(noteField) }),
);

/** Names a message in the log. The sequence alone won't do: a log that loses its tail reuses them. */
const receiptSchema = v.object({ sequence: countField, digest: v.string() });
export type Receipt = v.InferOutput<typeof receiptSchema>;
export const MAX_RECEIPTS = 32;

/** Whether the log holds each of these messages of the minion's. */
export const findStored = method(
  "ask",
  "stored",
  v.pipe(v.array(receiptSchema), v.maxLength(MAX_RECEIPTS)),
  v.array(v.boolean()),
);

/** A minion has journalled a job, and its deadline has passed. If it may still start, a dispatch follows. */
export const askToStart = method(
  "ask",
  "start",
  v.object({ jid: jidField, instance: instanceField }),
  v.object({ isRenewed: v.boolean(), blame: v.optional(v.string()) }),
);

/** The secret values of a minion's pillar, and the globs for secret keys. */
export const secretListSchema = v.object({ digest: v.string(), keys: namesField, values: namesField });
export type SecretList = v.InferOutput<typeof secretListSchema>;

/** With no `secrets`, those that the minion holds are current. */
export const fetchSecrets = method(
  "ask",
  "secrets",
  v.object({ heldDigest: v.string() }),
  v.object({ secrets: v.optional(secretListSchema) }),
);

export const fetchPillar = method(
  "ask",
  "pillar",
  v.object({
    heldDigest: v.optional(v.string()),
    pillarenv: v.optional(v.string()),
    recompile: v.optional(v.boolean()),
    /** The digest of the secrets that it holds. If this pillar has others, the reply has them. */
    heldSecrets: v.optional(v.string()),
  }),
  /** With no pillar, the one that the minion holds is current. */
  v.object({ digest: v.string(), pillar: v.optional(dictField), secrets: v.optional(secretListSchema) }),
);

/** The master's keys that shape a state run or a match, such as `nodegroups`. */
export const readSharedSettings = method("ask", "settings", nothing, dictField);

export const readSiteSummary = method(
  "ask",
  "site",
  v.object({ saltenv: v.optional(v.string()) }),
  v.object({ site }),
);

export const readMine = method(
  "ask",
  "mine",
  v.object({ target: targetSchema, name: v.string() }),
  dictField,
);
export const readOwnMine = method("ask", "own-mine", nothing, v.array(mineEntrySchema));

const fileFields = { env: v.string(), path: v.string() };
const fileFactsSchema = v.object({
  sha256: v.pipe(v.string(), v.regex(/^[0-9a-f]{64}$/)),
  size: countField,
  mode: countField,
});

export const listEnvironments = method("ask", "environments", nothing, namesField);
export const listingSchema = v.object({
  files: namesField,
  directories: namesField,
  links: v.optional(v.array(v.tuple([v.string(), v.string()]))),
});
export const listFiles = method("ask", "list-files", v.object(fileFields), listingSchema);
export const locateFile = method(
  "ask",
  "locate-file",
  v.object(fileFields),
  v.object({ file: v.optional(fileFactsSchema) }),
);
export type FileFacts = v.InferOutput<typeof fileFactsSchema>;

export const MAX_PATHS_AT_ONCE = 1000;
/** Only a file up to this size comes with its facts. */
export const SMALL_FILE_BYTES = 64 * 1024;

/**
 * `locateFile` for many paths. It leaves out those that are refused or would take long, which are to be asked for
 * alone. `withContent` adds that of small files, as far as one page has room.
 */
export const locateFiles = method(
  "ask",
  "locate-files",
  v.object({
    env: v.string(),
    paths: v.pipe(namesField, v.maxLength(MAX_PATHS_AT_ONCE)),
    withContent: v.optional(v.boolean()),
  }),
  v.array(v.object({ path: v.string(), file: v.optional(fileFactsSchema), content: v.optional(bytesField) })),
);
export const readFileChunk = method(
  "ask",
  "read-file",
  v.object({ ...fileFields, offset: countField }),
  bytesField,
);
