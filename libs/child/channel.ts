import type { Duplex } from "node:stream";
import * as v from "valibot";
import { countField, decode } from "../protocol/index.ts";
import { ChannelClosedError, errorFromWire, errorToWire, ProtocolError } from "./errors.ts";
import { FrameReader, frameOf } from "./frames.ts";
import { admit, type ChildMethod, type Handler, type Notification } from "./methods.ts";

/** So that an error always fits a frame. */
const MAX_ERROR_CHARACTERS = 1_000_000;

/** The method's own schema validates it. */
const payload = v.optional(v.unknown());

/** Each side numbers its own calls. docs/child-protocol.md describes these. */
const messageSchema = v.variant("type", [
  v.object({ type: v.literal("call"), id: countField, method: v.string(), params: payload }),
  v.object({ type: v.literal("result"), id: countField, result: payload }),
  v.object({ type: v.literal("error"), id: countField, kind: v.string(), message: v.string() }),
  v.object({ type: v.literal("cancel"), id: countField, reason: v.string() }),
  v.object({ type: v.literal("notify"), method: v.string(), params: payload }),
]);
type Message = v.InferOutput<typeof messageSchema>;

/** One end of a conversation between two processes. Either may call the other, with many calls under way. */
export class Channel {
  /** Gives the fault, if it was closed because of what arrived. */
  readonly closed: Promise<Error | undefined>;
  readonly #stream: Duplex;
  readonly #handlers: ReadonlyMap<string, Handler>;
  readonly #awaited = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  readonly #answering = new Map<number, AbortController>();
  #lastId = 0;
  #fault: Error | undefined;

  constructor(stream: Duplex, handlers: readonly Handler[]) {
    this.#stream = stream;
    this.#handlers = new Map(handlers.map((handler) => [handler.name, handler]));
    const frames = new FrameReader();
    stream.on("data", (chunk: Buffer) => {
      try {
        for (const body of frames.read(chunk)) this.#receive(admit(messageSchema, decode(body), "message"));
      } catch (cause) {
        this.#fault = new ProtocolError(errorToWire(cause).message, { cause });
        this.close();
      }
    });
    // A broken pipe or a reset says only that the other side is gone.
    stream.on("error", () => this.close()).on("end", () => this.close());
    this.closed = new Promise((resolve) => {
      stream.on("close", () => {
        for (const { reject } of this.#awaited.values()) reject(this.#closedError());
        resolve(this.#fault);
      });
    });
  }

  /** `signal` asks the other side to stop. The call still settles with its answer, so the caller knows when it has. */
  async call<Request, Reply>(
    method: ChildMethod<Request, Reply>,
    params: NoInfer<Request>,
    signal?: AbortSignal,
  ): Promise<Reply> {
    signal?.throwIfAborted();
    if (this.#stream.destroyed) throw this.#closedError();
    const id = ++this.#lastId;
    const cancel = () => void this.#send({ type: "cancel", id, reason: errorToWire(signal?.reason).message });
    signal?.addEventListener("abort", cancel);
    try {
      const result = await new Promise((resolve, reject) => {
        this.#awaited.set(id, { resolve, reject });
        void this.#send({ type: "call", id, method: method.name, params });
      });
      return admit(method.reply, result, `answer to ${method.name}`);
    } finally {
      this.#awaited.delete(id);
      signal?.removeEventListener("abort", cancel);
    }
  }

  /** Resolves once it is written, or the channel has closed. An `UnsendableError` is thrown at once. */
  notify<Params>({ name }: Notification<Params>, params: NoInfer<Params>): Promise<void> {
    return this.#send({ type: "notify", method: name, params });
  }

  /** Calls that await an answer fail. Those being answered are not cancelled: their work may be worth finishing. */
  close(): void {
    this.#stream.destroy();
  }

  #closedError(): ChannelClosedError {
    return new ChannelClosedError("The other process is gone.", { cause: this.#fault });
  }

  #send(message: Message): Promise<void> {
    const frame = frameOf(message);
    return new Promise((resolve) => this.#stream.write(frame, () => resolve()));
  }

  #receive(message: Message): void {
    if (message.type === "call") void this.#answer(message);
    else if (message.type === "cancel") this.#answering.get(message.id)?.abort(message.reason);
    else if (message.type === "notify") {
      const handler = this.#handlers.get(message.method);
      if (!handler || !("listen" in handler))
        throw new ProtocolError(`There is no notification ${message.method}.`);
      handler.listen(message.params);
    } else {
      const awaited = this.#awaited.get(message.id);
      if (!awaited) throw new ProtocolError(`No call ${message.id} awaits an answer.`);
      if (message.type === "result") awaited.resolve(message.result);
      else awaited.reject(errorFromWire(message));
    }
  }

  async #answer({ id, method, params }: Message & { type: "call" }): Promise<void> {
    const cancellation = new AbortController();
    this.#answering.set(id, cancellation);
    try {
      const handler = this.#handlers.get(method);
      if (!handler || !("answer" in handler)) throw new ProtocolError(`There is no method ${method}.`);
      void this.#send({ type: "result", id, result: await handler.answer(params, cancellation.signal) });
    } catch (error) {
      const { kind, message } = errorToWire(error);
      void this.#send({ type: "error", id, kind, message: message.slice(0, MAX_ERROR_CHARACTERS) });
    } finally {
      this.#answering.delete(id);
    }
  }
}
