import * as v from "valibot";
import { decode } from "../codec.ts";
import { countField, timeField, validate } from "../fields.ts";
import { withNilValue } from "../size-check.ts";
import { families, nameIn, subjects } from "../subjects.ts";
import { refusedSchema, rotationSchema } from "./audit-events.ts";
import {
  grainsSchema,
  joinRecordSchema,
  keySchema,
  mineSchema,
  operatorSchema,
  papersRecordSchema,
  tokenSchema,
} from "./fact-events.ts";
import { type Fired, firedSchema, MAX_FIRED_BYTES, refusalOfTag } from "./fired-events.ts";
import { advancedSchema, cancelledSchema, leadingSchema, publishedSchema } from "./job-events.ts";
import { steppedSchema } from "./orchestration-events.ts";
import {
  advisorySchema,
  type Connection,
  checkpointSchema,
  connectionId,
  type Leaving,
  leavingSchema,
  observedSchema,
} from "./presence-events.ts";
import { type Reacted, reactedSchema } from "./reaction-events.ts";
import {
  concludedSchema,
  declinedSchema,
  interruptedSchema,
  returnedSchema,
  scheduledSchema,
  startedSchema,
} from "./run-events.ts";
import { scheduleRecordSchema } from "./schedule-events.ts";
import { runnerRunSchema, taggedSchema } from "./tagged-events.ts";

type Of<Schema extends v.GenericSchema> = v.InferOutput<Schema>;

export type MasterJobEvent = Of<
  | typeof publishedSchema
  | typeof advancedSchema
  | typeof cancelledSchema
  | typeof steppedSchema
  | typeof concludedSchema
>;
export type RunEvent = Of<
  typeof startedSchema | typeof declinedSchema | typeof interruptedSchema | typeof returnedSchema
>;
export type Scheduled = Of<typeof scheduledSchema>;
export type MinionEvent =
  RunEvent | Scheduled | Leaving | Fired | Of<typeof grainsSchema | typeof mineSchema>;

export type LogEvent =
  | MasterJobEvent
  | MinionEvent
  | Reacted
  | Of<typeof keySchema | typeof operatorSchema | typeof tokenSchema>
  | Of<typeof joinRecordSchema | typeof papersRecordSchema | typeof scheduleRecordSchema>
  | Of<typeof refusedSchema | typeof rotationSchema>
  | Of<typeof leadingSchema | typeof observedSchema | typeof checkpointSchema>
  | Of<typeof taggedSchema | typeof runnerRunSchema>
  | { type: "connected"; connection: Connection }
  | { type: "disconnected"; connection: Connection; reason: string }
  /** A part of a large event, or an event from a later version. */
  | { type: "ignored" }
  | { type: "unreadable"; problem: string };

export interface LogEntry<Event extends LogEvent = LogEvent> {
  readonly sequence: number;
  /** When the broker first stored it, in milliseconds since 1970. */
  readonly time: number;
  /** Present when the broker lost it and a master wrote it back. The message then has a later time. */
  readonly restoredId?: string;
  /** The minion or operator that the subject names; empty for the master's and the broker's subjects. */
  readonly name: string;
  readonly event: Event;
}

export const PART_BYTES = 512 * 1024;
/** The most that one event may hold, its parts together. */
export const MAX_EVENT_BYTES = 96 * 1024 * 1024;
export const MAX_PARTS = MAX_EVENT_BYTES / PART_BYTES;

/**
 * A large event is stored as parts, then a head that lists their sequences. Joined, the parts are the
 * msgpack of a return's value, or of a whole event of the master's.
 */
const overflowSchema = v.object({
  sequences: v.pipe(v.array(countField), v.maxLength(MAX_PARTS)),
  sha256: v.string(),
});
export type Overflow = v.InferOutput<typeof overflowSchema>;

type EventSchemas = ReadonlyMap<unknown, v.GenericSchema<unknown, LogEvent>>;

function byType(
  ...schemas: (v.GenericSchema<unknown, LogEvent> & { entries: { type: { literal: string } } })[]
): EventSchemas {
  return new Map(schemas.map((schema) => [schema.entries.type.literal, schema]));
}

/** A subject carries only these events, so whoever may write to it can say nothing else. */
const UNNAMED = new Map<string, EventSchemas>([
  [
    subjects.job,
    byType(
      publishedSchema,
      advancedSchema,
      cancelledSchema,
      steppedSchema,
      concludedSchema,
      reactedSchema,
      leadingSchema,
    ),
  ],
  [subjects.tagged, byType(taggedSchema)],
  [subjects.observed, byType(observedSchema)],
  [subjects.checkpoint, byType(checkpointSchema)],
  [subjects.refusal, byType(refusedSchema)],
  [subjects.rotation, byType(rotationSchema)],
]);
const NAMED = new Map<string, EventSchemas>([
  [families.run, byType(leavingSchema, startedSchema, declinedSchema, interruptedSchema, firedSchema)],
  [families.return, byType(returnedSchema, scheduledSchema)],
  [families.runner, byType(runnerRunSchema)],
  [families.grains, byType(grainsSchema)],
  [families.mine, byType(mineSchema)],
  [families.key, byType(keySchema)],
  [families.operator, byType(operatorSchema)],
  [families.token, byType(tokenSchema)],
  [families.join, byType(joinRecordSchema)],
  [families.schedule, byType(scheduleRecordSchema)],
  [families.papers, byType(papersRecordSchema)],
]);

export interface DecodedEvent {
  readonly name: string;
  readonly event: LogEvent;
  /** Where the rest is. A return's head stands without it, with a null value; the master's heads don't. */
  readonly overflow?: Overflow;
  readonly restored?: Restored;
}

/** Marks an event that a master wrote back: which one it is, and when it was first stored. */
const restoredSchema = v.object({ id: v.string(), time: timeField });
export type Restored = v.InferOutput<typeof restoredSchema>;

/** Whether a master writes this subject's events back when the broker has lost them. No minion may write to these. */
export function isRestorable(subject: string): boolean {
  return (
    subject === subjects.job ||
    subject.startsWith(`${families.key}.`) ||
    subject.startsWith(`${families.join}.`) ||
    subject.startsWith(`${families.schedule}.`) ||
    subject.startsWith(`${families.operator}.`) ||
    subject.startsWith(`${families.token}.`)
  );
}

/** The entry of the message at `sequence`, which the broker stored at `time`. */
export function entryOf(sequence: number, time: number, { name, event, restored }: DecodedEvent): LogEntry {
  return restored
    ? { sequence, time: restored.time, name, event, restoredId: restored.id }
    : { sequence, time, name, event };
}

/** Never throws. `joined` is the content of the parts that an earlier call named in `overflow`. */
export function decodeEvent(subject: string, payload: Uint8Array, joined?: Uint8Array): DecodedEvent {
  const whole = decodeMessage(subject, payload, { joined });
  if (whole.event.type !== "unreadable") return whole;
  const head = decodeWithoutValue(subject, payload);
  if (head.event.type === "ignored" && !head.overflow) return head;
  // Its parts may yet be whole.
  if (head.overflow && !joined) return head;
  return withUnshowableValue(head, whole.event.problem);
}

/** As `decodeEvent`, but a return's value is null. */
export function decodeWithoutValue(subject: string, payload: Uint8Array): DecodedEvent {
  return decodeMessage(subject, payload, { skipsValue: true });
}

/** A return counts whatever its value, so that the outcome is the same for readers that never decode it. */
export function withUnshowableValue({ name, event }: DecodedEvent, problem: string): DecodedEvent {
  if (!("value" in event))
    return { name, event: event.type === "unreadable" ? event : { type: "unreadable", problem } };
  return {
    name,
    event: {
      ...event,
      sealed: undefined,
      value: `The return can't be shown: ${problem.replace(/\.$/, "")}.`,
    },
  };
}

function decodeMessage(
  subject: string,
  payload: Uint8Array,
  { joined, skipsValue }: { joined?: Uint8Array | undefined; skipsValue?: boolean },
): DecodedEvent {
  let name = "";
  try {
    if (subject === subjects.connect || subject === subjects.disconnect) {
      return { name, event: decodeAdvisory(subject, payload) };
    }
    const family = subject.slice(0, subject.lastIndexOf("."));
    if (NAMED.has(family) || family === families.part) name = nameIn(subject);
    const schemas = UNNAMED.get(subject) ?? NAMED.get(family);
    if (!schemas) return { name, event: { type: "ignored" } };
    const head = decode(skipsValue && family === families.return ? withNilValue(payload) : payload);
    if (typeof head !== "object" || head === null || !("type" in head))
      throw new TypeError("It has no type.");
    const schema = schemas.get(head.type);
    if (!schema) return { name, event: { type: "ignored" } };
    if (head.type === "fired") return { name, event: checkedFired(name, head, payload) };
    const mark = "restored" in head &&
      isRestorable(subject) && { restored: validate(restoredSchema, head.restored) };
    if (!("overflow" in head)) return { name, event: validate(schema, head), ...mark };
    if (name !== "" && family !== families.return) throw new TypeError("Only a return may have parts.");
    if (joined)
      return {
        name,
        event: validate(schema, name ? { ...head, ...fromParts(head, decode(joined)) } : decode(joined)),
        ...mark,
      };
    const overflow = validate(overflowSchema, head.overflow);
    return { name, event: name ? validate(schema, head) : { type: "ignored" }, overflow, ...mark };
  } catch (error) {
    const problem = error instanceof Error ? error.message.slice(0, 300) : "It can't be decoded.";
    return { name, event: { type: "unreadable", problem } };
  }
}

/** A minion could skip its own checks, so no reader is given an event that fails them. */
function checkedFired(minion: string, head: unknown, payload: Uint8Array): Fired {
  if (payload.length > MAX_FIRED_BYTES) throw new RangeError(`An event may take ${MAX_FIRED_BYTES} bytes.`);
  const event = validate(firedSchema, head);
  const refusal = refusalOfTag(minion, event.tag);
  if (refusal) throw new TypeError(refusal);
  return event;
}

/** A seal that is too large for the head is in the parts, which then hold a pair. */
function fromParts(head: object, content: unknown): { value: unknown; sealed?: unknown } {
  if (!("paired" in head) || !Array.isArray(content)) return { value: content };
  return { value: content[0], sealed: content[1] };
}

function decodeAdvisory(subject: string, payload: Uint8Array): LogEvent {
  const text = Buffer.from(payload.buffer, payload.byteOffset, payload.length).toString();
  const { server, client, reason } = validate(advisorySchema, JSON.parse(text));
  const connection = {
    id: connectionId(server.id, client.id),
    publicKey: client.user,
    name: client.name,
    address: client.host,
  };
  return subject === subjects.connect
    ? { type: "connected", connection }
    : { type: "disconnected", connection, reason };
}
