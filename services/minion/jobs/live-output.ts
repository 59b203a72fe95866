import { encode, type Output, subjectOf } from "../../../libs/protocol/index.ts";
import type { Uplink } from "../link/uplink.ts";

const MAX_STREAMED_BYTES = 8 * 1024 ** 2;
const GATHER_MS = 20;
const MAX_MESSAGE_BYTES = 256 * 1024;

/** Sends a job's output as it comes, for `--stream`. It isn't logged: the return holds the whole. */
export class LiveOutput {
  readonly #uplink: Uplink;
  readonly #jid: string;
  readonly #gathered: Record<Output["stream"], Buffer[]> = { stdout: [], stderr: [] };
  #bytes = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(uplink: Uplink, jid: string) {
    this.#uplink = uplink;
    this.#jid = jid;
  }

  readonly write = (stream: Output["stream"], chunk: Buffer): void => {
    if (this.#bytes > MAX_STREAMED_BYTES) return;
    this.#bytes += chunk.length;
    const notice = `\n[Live output stops at ${MAX_STREAMED_BYTES / 1024 ** 2} MiB; the return holds more.]\n`;
    this.#gathered[stream].push(Buffer.from(this.#bytes > MAX_STREAMED_BYTES ? notice : chunk));
    this.#timer ??= setTimeout(() => this.flush(), GATHER_MS);
  };

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const stream of ["stdout", "stderr"] as const) {
      const all = Buffer.concat(this.#gathered[stream].splice(0));
      for (let offset = 0; offset < all.length; offset += MAX_MESSAGE_BYTES) {
        const output: Output = {
          jid: this.#jid,
          stream,
          bytes: all.subarray(offset, offset + MAX_MESSAGE_BYTES),
        };
        this.#uplink.line?.connection.publish(subjectOf("output", this.#uplink.id), encode(output));
      }
    }
  }
}
