import { crc32 } from "node:zlib";
import * as v from "valibot";
import { bytesField, countField, decode, encode, timeField, validate } from "../../../libs/protocol/index.ts";

/** What the ledger's files hold: records in msgpack, each after its length and its checksum. */

const placeSchema = v.object({ sequence: countField, time: timeField });
export type Place = v.InferOutput<typeof placeSchema>;

const entrySchema = v.object({
  kind: v.literal("entry"),
  /** A digest of the event as it was first written. */
  id: v.string(),
  subject: v.string(),
  /** The jid, or the name of the minion or the operator. */
  about: v.string(),
  /** The whole event, however many parts it takes in the log. */
  content: bytesField,
  /** When the log first stored it; an estimate until it has a place. */
  time: timeField,
  /** Where it was last seen in the log. A master enters its own events before the log has them. */
  place: v.optional(placeSchema),
  /** The stream's `created`, and the id of the broker process. */
  stream: timeField,
  broker: v.string(),
  /** `lost` from the log, and `restored` once it is written back. */
  fate: v.optional(v.picklist(["lost", "restored"])),
});
export type Entry = v.InferOutput<typeof entrySchema>;

const recordSchema = v.variant("kind", [
  entrySchema,
  v.object({ kind: v.literal("placed"), id: v.string(), place: placeSchema }),
  v.object({ kind: v.literal("lost"), id: v.string() }),
  /** It must never be written back. */
  v.object({ kind: v.literal("struck"), id: v.string() }),
]);
export type LedgerRecord = v.InferOutput<typeof recordSchema>;

/** Each entry of the files before this one is struck out, or was seen in the log no later than at this place. */
export const bookmarkSchema = v.object({ file: countField, place: placeSchema });
export type Bookmark = v.InferOutput<typeof bookmarkSchema>;

/** `entries` is in the order in which the events were first written. */
export function applyRecord(entries: Map<string, Entry>, record: LedgerRecord): void {
  const { id } = record;
  const entry = entries.get(id);
  if (record.kind === "entry") {
    if (record.fate !== "restored") entries.delete(id);
    entries.set(id, record);
  } else if (record.kind === "struck") entries.delete(id);
  else if (entry && record.kind === "lost") entries.set(id, { ...entry, fate: "lost" });
  else if (entry && record.kind === "placed")
    entries.set(id, { ...entry, place: record.place, time: record.place.time, fate: undefined });
}

const HEADER_BYTES = 8;

export function toFrame(record: LedgerRecord): Buffer {
  const body = encode(record);
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt32BE(body.length);
  header.writeUInt32BE(crc32(body), 4);
  return Buffer.concat([header, body]);
}

/** Gives the records up to the first one that is torn or damaged, and how many bytes follow them. */
export function fromFrames(bytes: Buffer): { records: LedgerRecord[]; unreadBytes: number } {
  const records: LedgerRecord[] = [];
  let at = 0;
  while (at + HEADER_BYTES < bytes.length) {
    const end = at + HEADER_BYTES + bytes.readUInt32BE(at);
    const body = bytes.subarray(at + HEADER_BYTES, end);
    // A power loss can leave zeros, and the checksum of nothing is zero.
    if (body.length === 0 || end > bytes.length || crc32(body) !== bytes.readUInt32BE(at + 4)) break;
    records.push(validate(recordSchema, decode(body)));
    at = end;
  }
  return { records, unreadBytes: bytes.length - at };
}
