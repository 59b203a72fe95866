import { closeSync, openSync, readSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { SerialQueue } from "../../../libs/async/index.ts";
import type { BusConnection } from "../../../libs/bus/index.ts";
import { PART_BYTES, SMALL_FILE_BYTES } from "../../../libs/protocol/index.ts";

/** So much of large files may be on its way to the broker, ahead of a job or of any other reply. */
const MAX_UNSENT_BYTES = 2 * 1024 ** 2;

/**
 * Reads the content that replies carry, no faster than the broker takes it. However many minions ask, those that
 * wait hold no content, and all else that the master does comes between two chunks.
 */
export class PacedReader {
  readonly #connection: BusConnection;
  readonly #turns = new SerialQueue();
  #unsentBytes = 0;
  /** Reused, since V8 collects the whole heap for each 64 MiB of new buffers. */
  #chunk: Buffer | undefined;

  constructor(connection: BusConnection) {
    this.#connection = connection;
  }

  /** A large chunk is good only until the next turn of the event loop, by when its reply has been sealed. */
  async read(path: string, offset: number, length: number): Promise<Buffer> {
    if (length <= SMALL_FILE_BYTES) return readInto(Buffer.allocUnsafe(length), path, offset);
    return this.#turns.run(async () => {
      await nextTurn();
      if (this.#unsentBytes >= MAX_UNSENT_BYTES) {
        this.#unsentBytes = 0;
        await this.#connection.flush();
      }
      this.#unsentBytes += length;
      this.#chunk ??= Buffer.allocUnsafeSlow(PART_BYTES);
      return readInto(this.#chunk.subarray(0, length), path, offset);
    });
  }
}

function readInto(bytes: Buffer, path: string, offset: number): Buffer {
  const descriptor = openSync(path, "r");
  try {
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, offset));
  } finally {
    closeSync(descriptor);
  }
}
