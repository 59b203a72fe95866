import * as v from "valibot";
import type { Timer } from "../platform/index.ts";
import { type Overflow, PART_BYTES, type Receipt } from "../protocol/index.ts";
import { LogError, requestJson } from "./jetstream.ts";
import { headers } from "./nats-internals.ts";
import { sha256 } from "./seal.ts";
import type { BusConnection } from "./transport.ts";

const ackSchema = v.object({ seq: v.number() });

export interface AppendOptions {
  readonly timeoutMs?: number;
  /** Stores the message only if this is the sequence of the subject's last one. */
  readonly after?: number | undefined;
  /** Another subject that `after` is about. It takes nats-server 2.11. */
  readonly on?: string;
}

/** Resolves to the message's sequence once the log has it. Rejects with a `LogError`. */
export async function append(
  connection: BusConnection,
  subject: string,
  payload: Uint8Array,
  { timeoutMs = 5000, after, on }: AppendOptions = {},
): Promise<number> {
  const expectation = after === undefined ? undefined : headers();
  expectation?.set("Nats-Expected-Last-Subject-Sequence", String(after));
  if (on) expectation?.set("Nats-Expected-Last-Subject-Sequence-Subject", on);
  return (
    await requestJson(connection, subject, payload, ackSchema, { timeout: timeoutMs, headers: expectation })
  ).seq;
}

const DOUBT_AFTER_MS = 1000;
/** Long before this, a connection that carries nothing is closed for its unanswered pings. */
const ON_THE_WIRE_MS = 600_000;

/**
 * As `append`, but the time-out counts from when the broker has taken the whole message. So whoever sends it
 * again after a rejection knows that this connection isn't still carrying the first copy.
 */
export function appendPatiently(
  connection: BusConnection,
  subject: string,
  payload: Uint8Array,
  timeoutMs = 5000,
): Promise<number> {
  const { clock } = connection;
  let timer: Timer | undefined;
  return new Promise<number>((resolve, reject) => {
    const giveUpLater = (): void => {
      timer &&= clock.after(timeoutMs - DOUBT_AFTER_MS, () => reject(new LogError("no answer in time")));
    };
    timer = clock.after(DOUBT_AFTER_MS, () => void connection.flush().then(giveUpLater, giveUpLater));
    append(connection, subject, payload, { timeoutMs: ON_THE_WIRE_MS }).then(resolve, reject);
  }).finally(() => {
    timer?.cancel();
    timer = undefined;
  });
}

export function receiptFor(sequence: number, payload: Uint8Array): Receipt {
  return { sequence, digest: sha256(payload).slice(0, 24) };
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
