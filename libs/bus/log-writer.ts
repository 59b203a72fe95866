import * as v from "valibot";
import { type Overflow, PART_BYTES } from "../protocol/index.ts";
import { requestJson } from "./jetstream.ts";
import { headers } from "./nats-internals.ts";
import { sha256 } from "./seal.ts";
import type { BusConnection } from "./transport.ts";

const ackSchema = v.object({ seq: v.number() });

export interface AppendOptions {
  readonly timeoutMs?: number;
  /** Stores the message only if this is the sequence of the subject's last one. */
  readonly after?: number;
}

/** Resolves to the message's sequence once the log has it. Rejects with a `LogError`. */
export async function append(
  connection: BusConnection,
  subject: string,
  payload: Uint8Array,
  { timeoutMs = 5000, after }: AppendOptions = {},
): Promise<number> {
  const expectation = after === undefined ? undefined : headers();
  expectation?.set("Nats-Expected-Last-Subject-Sequence", String(after));
  return (
    await requestJson(connection, subject, payload, ackSchema, { timeout: timeoutMs, headers: expectation })
  ).seq;
}

/** Stores content that is too large for one message, and gives what its head must hold. */
export async function appendParts(
  connection: BusConnection,
  subject: string,
  content: Uint8Array,
): Promise<Overflow> {
  const sequences: number[] = [];
  for (let offset = 0; offset < content.length; offset += PART_BYTES) {
    sequences.push(
      await append(connection, subject, content.subarray(offset, offset + PART_BYTES), { timeoutMs: 15_000 }),
    );
  }
  return { sequences, sha256: sha256(content) };
}
