import { once } from "node:events";
import { PassThrough } from "node:stream";
import { jsonOf, valueOfData } from "../http/bodies.ts";
import type { Exchange } from "../http/route.ts";

const KEEP_ALIVE_MS = 15_000;

/** Server-sent events. Nothing is sent before the first, so that a refusal still gets its status. */
export class EventStream {
  readonly #exchange: Exchange;
  #body: PassThrough | undefined;

  constructor(exchange: Exchange) {
    this.#exchange = exchange;
  }

  get hasBegun(): boolean {
    return this.#body !== undefined;
  }

  begin(): PassThrough {
    if (this.#body) return this.#body;
    const { reply, signal } = this.#exchange;
    const body = new PassThrough();
    const keepAlive = (): void => void (body.writable && body.write(":\n\n"));
    const timer = setInterval(keepAlive, KEEP_ALIVE_MS).unref();
    signal.addEventListener("abort", () => clearInterval(timer));
    keepAlive();
    reply
      .type("text/event-stream")
      .headers({ "cache-control": "no-store", "x-accel-buffering": "no" })
      .send(body);
    this.#body = body;
    return body;
  }

  /** Resolves once the caller can take more, or has gone. */
  async send(event: { readonly type: string }, id?: string): Promise<void> {
    const body = this.begin();
    const text = `event: ${event.type}\n${id === undefined ? "" : `id: ${id}\n`}data: ${jsonOf(valueOfData(event))}\n\n`;
    if (!body.write(text))
      await once(body, "drain", { signal: this.#exchange.signal }).catch(() => undefined);
  }

  end(): void {
    this.#body?.end();
  }
}
