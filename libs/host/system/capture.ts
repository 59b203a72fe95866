import { Socket, type SocketConstructorOpts } from "node:net";
import type { Pipe } from "./pipes.ts";

let readBuffer: Buffer | undefined;

/** Keeps the start of one output stream, and counts the rest. */
export class Capture {
  readonly #limitBytes: number;
  readonly #onKept: ((chunk: Buffer) => void) | undefined;
  #chunks: Buffer[] | undefined = [];
  #seenBytes = 0;

  constructor(limitBytes: number, onKept?: (chunk: Buffer) => void) {
    this.#limitBytes = limitBytes;
    this.#onKept = onKept;
  }

  /** Copies what it keeps, so the caller may reuse `chunk`. */
  add(chunk: Uint8Array): void {
    const room = this.#limitBytes - this.#seenBytes;
    this.#seenBytes += chunk.length;
    if (!this.#chunks || room <= 0) return;
    const kept = Buffer.from(chunk.subarray(0, room));
    this.#chunks.push(kept);
    this.#onKept?.(kept);
  }

  /** Gives the text. Whatever arrives later is dropped. */
  finish(decode: (bytes: Buffer) => string): string {
    const text = decode(Buffer.concat(this.#chunks ?? []));
    this.#chunks = undefined;
    const dropped = this.#seenBytes - this.#limitBytes;
    if (dropped <= 0) return text;
    const notice = `\n[Output truncated at the limit of ${this.#limitBytes} bytes; ${dropped} more were dropped.]\n`;
    this.#onKept?.(Buffer.from(notice));
    return text + notice;
  }
}

/** Reads a pipe to its end through one shared buffer, so that dropped output costs no memory. */
export function drainPipe(pipe: Pick<Pipe, "open" | "recycle" | "discard">, capture: Capture): Socket {
  readBuffer ??= Buffer.allocUnsafeSlow(1 << 16);
  const callback = (size: number, buffer: Uint8Array) => {
    capture.add(buffer.subarray(0, size));
    return true;
  };
  const options = { fd: pipe.open("read"), writable: false, onread: { buffer: readBuffer, callback } };
  const socket = new Socket(options as SocketConstructorOpts);
  socket.once("end", () => pipe.recycle()).once("error", () => socket.destroy());
  socket.once("close", () => socket.readableEnded || pipe.discard());
  return socket.resume();
}
