import { encode } from "../protocol/index.ts";
import { errorToWire, ProtocolError, UnsendableError } from "./errors.ts";

const HEADER_BYTES = 4;
/** Above the largest event, so that every return which the log takes can leave its process. */
export const MAX_FRAME_BYTES = 128 * 1024 ** 2;

/** A message as msgpack, after its length. */
export function frameOf(message: unknown): Buffer {
  let body: Uint8Array;
  try {
    body = encode(message);
  } catch (cause) {
    throw new UnsendableError(errorToWire(cause).message, { cause });
  }
  if (body.length > MAX_FRAME_BYTES) throw new UnsendableError(describeExcess(body.length));
  const frame = Buffer.allocUnsafe(HEADER_BYTES + body.length);
  frame.writeUInt32BE(body.length);
  frame.set(body, HEADER_BYTES);
  return frame;
}

function describeExcess(bytes: number): string {
  return `A message of ${bytes} bytes is over the limit of ${MAX_FRAME_BYTES} between processes. Pass less data.`;
}

/** Cuts a stream into the bodies of its frames, however it was split on the way. */
export class FrameReader {
  #chunks: Buffer[] = [];
  #heldBytes = 0;
  /** Known once the header of the frame in hand has been read. */
  #bodyBytes: number | undefined;

  /** Throws at a header that announces too much, before any of that is held. */
  *read(chunk: Buffer): Generator<Uint8Array> {
    this.#chunks.push(chunk);
    this.#heldBytes += chunk.length;
    while (this.#heldBytes >= (this.#bodyBytes ?? HEADER_BYTES)) {
      const taken = this.#take(this.#bodyBytes ?? HEADER_BYTES);
      if (this.#bodyBytes === undefined) {
        this.#bodyBytes = taken.readUInt32BE();
        if (this.#bodyBytes > MAX_FRAME_BYTES) throw new ProtocolError(describeExcess(this.#bodyBytes));
      } else {
        this.#bodyBytes = undefined;
        yield new Uint8Array(taken.buffer, taken.byteOffset, taken.length);
      }
    }
  }

  #take(count: number): Buffer {
    const [first] = this.#chunks;
    const held = first?.length === this.#heldBytes ? first : Buffer.concat(this.#chunks);
    this.#heldBytes -= count;
    this.#chunks = this.#heldBytes > 0 ? [held.subarray(count)] : [];
    return held.subarray(0, count);
  }
}
