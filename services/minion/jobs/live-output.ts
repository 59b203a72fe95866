import { MAX_MESSAGE_BYTES } from "../../../libs/bus/index.ts";
import { encode, type Output, subjectOf } from "../../../libs/protocol/index.ts";
import { type Masker, StreamMasker } from "../../../libs/secrets/index.ts";
import type { Parts } from "./parts.ts";

const MAX_STREAMED_BYTES = 8 * 1024 ** 2;
const GATHER_MS = 20;
/** Masks and their seal may take several times the room of the secrets. */
const MAX_CHUNK_BYTES = 128 * 1024;

type Stream = Output["stream"];

/** Sends a job's output as it comes, for `--stream`. It isn't logged: the return holds the whole. */
export class LiveOutput {
  readonly #parts: Pick<Parts, "uplink" | "secrets">;
  readonly #jid: string;
  readonly #gathered: Record<Stream, Buffer[]> = { stdout: [], stderr: [] };
  readonly #maskers = new Map<Stream, { source: Masker; masker: StreamMasker }>();
  #bytes = 0;
  #timer: NodeJS.Timeout | undefined;
  #isWaiting: boolean;

  /** Nothing is sent while the minion is still `learning` its secrets. */
  constructor(parts: Pick<Parts, "uplink" | "secrets">, jid: string, learning: Promise<void> | undefined) {
    this.#parts = parts;
    this.#jid = jid;
    this.#isWaiting = learning !== undefined;
    void learning?.then(() => {
      this.#isWaiting = false;
      this.#flush(false);
    });
  }

  readonly write = (stream: Stream, chunk: Buffer): void => {
    if (this.#bytes > MAX_STREAMED_BYTES) return;
    this.#bytes += chunk.length;
    const notice = `\n[Live output stops at ${MAX_STREAMED_BYTES / 1024 ** 2} MiB; the return holds more.]\n`;
    this.#gathered[stream].push(Buffer.from(this.#bytes > MAX_STREAMED_BYTES ? notice : chunk));
    this.#timer ??= setTimeout(() => this.#flush(false), GATHER_MS);
  };

  end(): void {
    this.#flush(true);
  }

  #flush(isLast: boolean): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#isWaiting) return;
    for (const stream of ["stdout", "stderr"] as const) {
      const all = Buffer.concat(this.#gathered[stream].splice(0));
      for (let offset = 0; offset < all.length; offset += MAX_CHUNK_BYTES)
        this.#send(stream, all.subarray(offset, offset + MAX_CHUNK_BYTES), false);
      if (isLast && this.#maskers.has(stream)) this.#send(stream, Buffer.alloc(0), true);
    }
  }

  #send(stream: Stream, chunk: Buffer, isLast: boolean): void {
    const { uplink, secrets } = this.#parts;
    const source = secrets.masker;
    const last = this.#maskers.get(stream);
    // The job may have fetched a pillar with further secrets since the last chunk.
    const masker = last?.source === source ? last.masker : new StreamMasker(source.secrets, last?.masker);
    this.#maskers.set(stream, { source, masker });
    const { value: bytes, cuts } = masker.write(chunk, isLast);
    if (bytes.length === 0) return;
    const sealed = cuts.length > 0 ? secrets.sealer.seal(this.#jid, cuts) : undefined;
    const message = encode({ jid: this.#jid, stream, bytes, sealed } satisfies Output);
    if (message.length <= MAX_MESSAGE_BYTES)
      uplink.line?.connection.publish(subjectOf("output", uplink.id), message);
  }
}
