import { closeSync, openSync, readSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { SerialQueue } from "../../../libs/async/index.ts";
import type { BusConnection } from "../../../libs/bus/index.ts";
import { SMALL_FILE_BYTES } from "../../../libs/protocol/index.ts";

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

  constructor(connection: BusConnection) {
    this.#connection = connection;
  }

  async read(path: string, offset: number, length: number): Promise<Buffer> {
    if (length <= SMALL_FILE_BYTES) return readPart(path, offset, length);
    return this.#turns.run(async () => {
      // By then the last chunk's reply has been published.
      await nextTurn();
      if (this.#unsentBytes >= MAX_UNSENT_BYTES) {
        this.#unsentBytes = 0;
        await this.#connection.flush();
      }
      this.#unsentBytes += length;
      return readPart(path, offset, length);
    });
  }
}

function readPart(path: string, offset: number, length: number): Buffer {
  const descriptor = openSync(path, "r");
  try {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(descriptor, bytes, 0, length, offset));
  } finally {
    closeSync(descriptor);
  }
}
