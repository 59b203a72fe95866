import { Readable } from "node:stream";
import type { Cursor } from "../../../libs/bus/index.ts";
import { pause, systemClock } from "../../../libs/platform/index.ts";
import { RequestError, readFeed, readLogin, type TokenInfo } from "../../../libs/protocol/index.ts";
import { HttpError } from "../http/errors.ts";
import type { Api, Exchange } from "../http/route.ts";
import { cursorIn, markOf } from "./frames.ts";
import { SharedPolls } from "./polls.ts";

const MARK_AFTER_QUIET_MS = 15_000;
const RETRY_AFTER_MS = 500;

/** The open event streams. Each reads on only as fast as its reader, so none holds more than a batch or two. */
export class EventStreams {
  count = 0;
  readonly #api: Api;
  readonly #polls = new SharedPolls();
  readonly #byUser = new Map<string, number>();

  constructor(api: Api) {
    this.#api = api;
  }

  async open(exchange: Exchange): Promise<unknown> {
    const { client, request, reply, signal } = exchange;
    const login = await client.ask(readLogin, {});
    const lastId = String(request.headers["last-event-id"] ?? "");
    const resumed = lastId === "" ? undefined : cursorIn(lastId);
    signal.throwIfAborted();
    signal.addEventListener("abort", this.#admit(`${login.via} ${login.user}`));
    const now = (await client.ask(readFeed, {}, 60_000)).cursor;
    // The last header keeps nginx from holding events back.
    reply.headers({
      "content-type": "text/event-stream",
      "cache-control": "no-store",
      "x-accel-buffering": "no",
    });
    return reply.send(Readable.from(this.#frames(exchange, login, resumed ?? now)));
  }

  /** Gives what frees the place again. */
  #admit(user: string): () => void {
    const { max_streams, max_streams_per_user } = this.#api.settings;
    const theirs = this.#byUser.get(user) ?? 0;
    if (theirs >= max_streams_per_user)
      throw new HttpError(429, `You have ${theirs} streams open, which is max_streams_per_user. Close some.`);
    if (this.count >= max_streams)
      throw new HttpError(429, `${this.count} streams are open, which is max_streams. Try again later.`);
    const change = (by: number): void => {
      this.count += by;
      const left = (this.#byUser.get(user) ?? 0) + by;
      if (left === 0) this.#byUser.delete(user);
      else this.#byUser.set(user, left);
    };
    change(1);
    return () => change(-1);
  }

  /** It outlasts any outage of the master, and ends with its token. */
  async *#frames(
    { client, signal }: Exchange,
    login: TokenInfo,
    start: Cursor,
  ): AsyncGenerator<string | Buffer> {
    const rights = JSON.stringify([login.via, login.user, login.groups]);
    let cursor = start;
    let sentAt = Number.NEGATIVE_INFINITY;
    while (!signal.aborted) {
      if (performance.now() - sentAt > MARK_AFTER_QUIET_MS) {
        sentAt = performance.now();
        yield markOf(cursor);
      }
      try {
        const batch = await this.#polls.next(client, rights, cursor);
        if (batch.revoked.includes(login.id) || Date.now() >= login.expiresAt) return;
        // The poll may have been made with another token, and this one's revocation lie in the gap.
        if (batch.hasGap) await client.ask(readLogin, {});
        cursor = batch.cursor;
        if (batch.frames.length === 0) continue;
        sentAt = performance.now();
        yield batch.frames;
      } catch (error) {
        if (!(error instanceof RequestError)) throw error;
        if (error.code !== "unavailable" && error.code !== "refused") return;
        await pause(systemClock, RETRY_AFTER_MS);
      }
    }
  }
}
