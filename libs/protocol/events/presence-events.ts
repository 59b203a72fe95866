import * as v from "valibot";
import { countField, jidField, timeField } from "../fields.ts";
import { keyedJobSchema, killOrderSchema } from "./job-events.ts";
import { carriedJobSchema } from "./job-snapshot.ts";
import { reactorSnapshotSchema } from "./reaction-events.ts";
import { instanceField } from "./run-events.ts";

/** One connection to one broker. A key can hold several at once. */
export const connectionSchema = v.object({
  /** The broker's id and its number for the connection, joined by a slash. */
  id: v.string(),
  publicKey: v.string(),
  /** What the client calls itself; see `daemonConnectionName`. */
  name: v.string(),
  address: v.string(),
});
export type Connection = v.InferOutput<typeof connectionSchema>;

/** The master compared presence with the brokers' own lists, and found these differences. */
export const observedSchema = v.object({
  type: v.literal("observed"),
  opened: v.array(connectionSchema),
  closed: v.array(connectionSchema),
  reason: v.string(),
  /** Their broker went away, which says nothing about the minions themselves. */
  brokerGone: v.boolean(),
});

const farewellFields = { instance: instanceField, why: v.picklist(["stop", "reboot", "shutdown"]) };

/** A minion's process is about to end, alone or with its host. */
export const leavingSchema = v.object({ type: v.literal("leaving"), ...farewellFields });
export type Leaving = v.InferOutput<typeof leavingSchema>;
export type Departure = Leaving["why"];

export const minionPresenceSchema = v.object({
  /** Oldest first. */
  connections: v.array(connectionSchema),
  /** When it last went online or offline; absent if it never connected. */
  since: v.optional(timeField),
  lastEnded: v.optional(
    v.object({ name: v.string(), reason: v.string(), at: timeField, brokerGone: v.boolean() }),
  ),
  /** What a process that is still connected has said of its end. */
  farewell: v.optional(v.object(farewellFields)),
  /** Ids of the last connections to end, so that a late or repeated event can't reopen them. */
  ended: v.array(v.string()),
});
export type MinionPresence = v.InferOutput<typeof minionPresenceSchema>;

/** Closed jobs that the master has let go of early: the range of their jids, and that of their publications. */
const shelfSchema = v.object({
  firstJid: jidField,
  lastJid: jidField,
  from: countField,
  to: countField,
  /** When the last of them closed. */
  changedAt: timeField,
});
export type Shelf = v.InferOutput<typeof shelfSchema>;

/** Lets a starting master skip the part of the log that holds only closed jobs. */
export const checkpointSchema = v.object({
  type: v.literal("checkpoint"),
  /** `presence` is as of this sequence. */
  asOf: countField,
  /** No job published before this sequence still matters, but those in `jobs`. */
  jobsFrom: countField,
  presence: v.array(v.tuple([v.string(), minionPresenceSchema])),
  /** Those not yet carried out. */
  kills: v.optional(v.array(killOrderSchema)),
  /** The jobs whose idempotency keys still hold. */
  keyedJobs: v.optional(v.array(keyedJobSchema)),
  reactions: v.optional(reactorSnapshotSchema),
  /** As of `asOf`. */
  jobs: v.optional(v.array(carriedJobSchema)),
  shelves: v.optional(v.array(shelfSchema)),
});
export type Checkpoint = v.InferOutput<typeof checkpointSchema>;

/** The broker's own JSON advisory of a connect or a disconnect. */
export const advisorySchema = v.object({
  server: v.object({ id: v.string() }),
  client: v.object({
    id: v.number(),
    user: v.optional(v.string(), ""),
    name: v.optional(v.string(), ""),
    host: v.optional(v.string(), ""),
  }),
  reason: v.optional(v.string(), ""),
});

export function connectionId(server: string, cid: number): string {
  return `${server}/${cid}`;
}

export function serverOf(connection: Connection): string {
  return connection.id.slice(0, connection.id.indexOf("/"));
}

export function cidOf(connection: Connection): number {
  return Number(connection.id.slice(connection.id.indexOf("/") + 1));
}

export function daemonConnectionName(instance: string, session: number): string {
  return `brine-minion ${instance} ${session}`;
}

/** Only a daemon's connection counts as presence: `brine-call` uses the same key, and takes no jobs. */
export function parseDaemonName(name: string): { instance: string; session: number } | undefined {
  const [, instance, session] = /^brine-minion ([\w-]{1,64}) (\d{1,15})$/.exec(name) ?? [];
  return instance === undefined ? undefined : { instance, session: Number(session) };
}
