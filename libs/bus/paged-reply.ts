import { randomBytes } from "node:crypto";
import type { Clock, Timer } from "../platform/index.ts";
import { PART_BYTES, RequestError } from "../protocol/index.ts";
import type { BusConnection } from "./transport.ts";

/**
 * A reply may outgrow the broker's payload limit, so the requester pulls it page by page.
 * Every page starts with a byte that msgpack never uses: a reply aimed at the log can't pass for an event.
 */
const MARK = 0xc1;
const TOKEN_BYTES = 16;
const HEADER_BYTES = 1 + TOKEN_BYTES + 4;
const KEEP_MS = 30_000;
const MAX_HELD_BYTES = 1024 ** 3;

/** In a reply the number is the total size; in a request for more, the offset. */
function header(token: Uint8Array, number: number): Buffer {
  const bytes = Buffer.alloc(HEADER_BYTES, MARK);
  bytes.set(token, 1);
  bytes.writeUInt32BE(number, 1 + TOKEN_BYTES);
  return bytes;
}

function readHeader(bytes: Uint8Array): { token: Buffer; number: number } | undefined {
  if (bytes.length < HEADER_BYTES || bytes[0] !== MARK) return undefined;
  const buffer = Buffer.from(bytes.subarray(0, HEADER_BYTES));
  return { token: buffer.subarray(1, 1 + TOKEN_BYTES), number: buffer.readUInt32BE(1 + TOKEN_BYTES) };
}

/** Leaves room for what wraps a full part of a file. */
const PAGE_BYTES = PART_BYTES + 4096;
const NO_TOKEN = new Uint8Array(TOKEN_BYTES);

export class HeldReplies {
  readonly #replies = new Map<string, { bytes: Uint8Array; timer: Timer }>();
  readonly #clock: Clock;
  #heldBytes = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  firstPage(pieces: readonly Uint8Array[]): Buffer {
    const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
    if (length <= PAGE_BYTES) return Buffer.concat([header(NO_TOKEN, length), ...pieces]);
    const bytes = Buffer.concat(pieces);
    const token = randomBytes(TOKEN_BYTES);
    const id = token.toString("hex");
    for (const oldest of this.#replies.keys()) {
      if (this.#heldBytes + bytes.length > MAX_HELD_BYTES) this.#drop(oldest);
    }
    this.#replies.set(id, { bytes, timer: this.#dropLater(id) });
    this.#heldBytes += bytes.length;
    return page(token, bytes, 0);
  }

  /** Gives `undefined` when the request isn't for a further page, and an empty page when the reply is gone. */
  nextPage(request: Uint8Array): Uint8Array | undefined {
    const asked = readHeader(request);
    if (!asked) return undefined;
    const id = asked.token.toString("hex");
    const held = this.#replies.get(id);
    if (!held) return header(asked.token, 0);
    if (asked.number + PAGE_BYTES >= held.bytes.length) this.#drop(id);
    else {
      held.timer.cancel();
      held.timer = this.#dropLater(id);
    }
    return page(asked.token, held.bytes, asked.number);
  }

  #dropLater(id: string): Timer {
    return this.#clock.after(KEEP_MS, () => this.#drop(id)).unref();
  }

  #drop(id: string): void {
    const held = this.#replies.get(id);
    held?.timer.cancel();
    this.#heldBytes -= held?.bytes.length ?? 0;
    this.#replies.delete(id);
  }
}

function page(token: Uint8Array, bytes: Uint8Array, offset: number): Buffer {
  return Buffer.concat([header(token, bytes.length), bytes.subarray(offset, offset + PAGE_BYTES)]);
}

export async function requestPaged(
  connection: BusConnection,
  subject: string,
  request: Uint8Array,
  timeoutMs: number,
): Promise<Uint8Array> {
  const pages: Uint8Array[] = [];
  let received = 0;
  for (let next = request; ; ) {
    const { data } = await connection.request(subject, next, { timeout: timeoutMs });
    const head = readHeader(data);
    if (!head || data.length === HEADER_BYTES)
      throw new RequestError("unavailable", "The reply broke off. Try again.");
    const body = data.subarray(HEADER_BYTES);
    received += body.length;
    if (received >= head.number) return pages.length === 0 ? body : Buffer.concat([...pages, body]);
    pages.push(body);
    next = header(head.token, received);
  }
}
