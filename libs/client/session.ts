import { ask, type BusConnection, NoServiceError } from "../bus/index.ts";
import { type Clock, pause } from "../platform/index.ts";
import { type HistoryReply, holdsMasks, type Method, sudoUserIn } from "../protocol/index.ts";
import type { Revealer } from "../secrets/revealer.ts";
import { closedError, type Line } from "./line.ts";

/** Long enough for a standby to take over, or for a service to find a restarted broker. */
const SERVICE_PATIENCE_MS = 4000;

/** Makes requests over a line: in its credential's own name, or for a token. */
export class Session {
  readonly line: Line;
  readonly clock: Clock;
  /** By minion: the telling of its last live output, while that waits for a key. Its return must not overtake it. */
  readonly waitingOutput = new Map<string, Promise<void>>();
  readonly #token: string | undefined;
  #closed = false;
  #revealer: Promise<Revealer> | undefined;

  constructor(line: Line, token?: string) {
    this.line = line;
    this.clock = line.clock;
    this.#token = token;
  }

  get isClosed(): boolean {
    return this.#closed || this.line.isClosed;
  }

  connection(): Promise<BusConnection> {
    return this.#closed ? Promise.reject(closedError()) : this.line.connection();
  }

  /** Whether it may have masked secrets put back. Those who may read the log may operate. */
  get mayReveal(): boolean {
    return this.line.mayReadLog;
  }

  revealer(): Promise<Revealer> {
    this.#revealer ??= import("../secrets/revealer.ts").then(
      ({ Revealer }) => new Revealer(this, this.clock),
    );
    return this.#revealer;
  }

  /** Asks once, over a connection that `connection` gave. */
  askOver<Request, Reply>(
    connection: BusConnection,
    method: Method<Request, Reply>,
    request: NoInfer<Request>,
    timeoutMs: number,
  ): Promise<Reply> {
    const { user: name, isRestricted } = this.line;
    const sudoUser = this.#token === undefined ? sudoUserIn(process.env) : undefined;
    return ask({ connection, name, isRestricted, token: this.#token, sudoUser }, method, request, timeoutMs);
  }

  /** Rejects with a `RequestError`. It asks again only while no service has taken the request. */
  async ask<Request, Reply>(
    method: Method<Request, Reply>,
    request: NoInfer<Request>,
    timeoutMs = 15_000,
  ): Promise<Reply> {
    const giveUpAt = this.clock.monotonic() + SERVICE_PATIENCE_MS;
    for (;;) {
      try {
        const reply = await this.askOver(await this.connection(), method, request, timeoutMs);
        if (method.family !== "history" || !this.mayReveal || !holdsMasks(reply as HistoryReply))
          return reply;
        return await (await this.revealer()).history(reply as Reply & HistoryReply);
      } catch (error) {
        if (!(error instanceof NoServiceError) || this.clock.monotonic() > giveUpAt) throw error;
        await pause(this.clock, 100);
      }
    }
  }

  /** A token's session only borrows the line. */
  async close(): Promise<void> {
    this.#closed = true;
    if (this.#token === undefined) await this.line.close();
  }
}
