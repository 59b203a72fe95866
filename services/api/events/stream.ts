import { Readable } from "node:stream";
import type { Cursor } from "../../../libs/bus/index.ts";
import { pause, systemClock } from "../../../libs/platform/index.ts";
import { RequestError, readFeed, readLogin, type TokenInfo } from "../../../libs/protocol/index.ts";
import type { Exchange } from "../http/route.ts";
import { cursorIn, markOf } from "./frames.ts";
import type { SharedPolls } from "./polls.ts";

const MARK_AFTER_QUIET_MS = 15_000;
const RETRY_AFTER_MS = 500;

/** It reads on only as fast as its reader does, so it never holds more than a batch or two. */
export async function sendEvents(polls: SharedPolls, exchange: Exchange): Promise<unknown> {
  const { client, request, reply } = exchange;
  const lastId = String(request.headers["last-event-id"] ?? "");
  const resumed = lastId === "" ? undefined : cursorIn(lastId);
  const [login, now] = await Promise.all([client.ask(readLogin, {}), client.ask(readFeed, {}, 60_000)]);
  // The last header keeps nginx from holding events back.
  reply.headers({
    "content-type": "text/event-stream",
    "cache-control": "no-store",
    "x-accel-buffering": "no",
  });
  return reply.send(Readable.from(framesFrom(resumed ?? now.cursor, polls, login, exchange)));
}

/** It outlasts any outage of the master, and ends with its token. */
async function* framesFrom(
  start: Cursor,
  polls: SharedPolls,
  login: TokenInfo,
  { client, signal }: Exchange,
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
      const batch = await polls.next(client, rights, cursor);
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
