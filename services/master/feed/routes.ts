import { SerialQueue } from "../../../libs/async/index.ts";
import { type Route, route } from "../../../libs/bus/index.ts";
import { readApiConfig } from "../../../libs/config/index.ts";
import {
  FEED_WAIT_MS,
  HOOK_TAG,
  MASTER_NAME,
  type Principal,
  RequestError,
  readFeed,
  refusalOfTag,
  sendEvent,
  sendOpenHook,
  subjects,
  type TaggedEvent,
} from "../../../libs/protocol/index.ts";
import { configForUsers } from "../access/scope.ts";
import { tokenInForce } from "../access/tokens.ts";
import type { Term } from "../term.ts";
import { readBacklog } from "./backlog.ts";
import type { RecentItems } from "./recent.ts";
import { assertRoomForEvents } from "./room.ts";

const isHook = (tag: string): boolean => `${tag}/`.startsWith(`${HOOK_TAG}/`);

/** Serves the log as Salt's events, and takes events of others' into it. */
export function feedRoutes(term: Term, recent: RecentItems): Route[] {
  const { clock, signal } = term;
  // So that streams which all resume at once don't use up the broker's readers.
  const backlogs = new SerialQueue();

  function assertStillServed(caller: Principal): void {
    if (signal.aborted) throw new RequestError("unavailable", "The master's term has ended.");
    if (caller.kind === "user" && caller.tokenId && !tokenInForce(term, caller.tokenId))
      throw new RequestError("unauthenticated", "The token has expired or was revoked. Log in again.");
  }

  async function log(event: Omit<TaggedEvent, "type">): Promise<Record<string, never>> {
    const { tag } = event;
    // Nobody may pass off an event as the master's or a minion's.
    const refusal = refusalOfTag(MASTER_NAME, isHook(tag) ? `_${tag}` : tag);
    if (refusal) throw new RequestError("bad_request", refusal);
    await assertRoomForEvents(term);
    await term.writer.write(subjects.tagged, { type: "tagged", ...event });
    return {};
  }

  return [
    route(readFeed, async ({ after }, caller) => {
      const { tell } = await import("./tell.ts");
      recent.notePoll();
      if (!after) {
        await term.followed.catchUp();
        assertStillServed(caller);
        return tell(term, caller, { items: [], cursor: recent.latest });
      }
      const until = clock.monotonic() + FEED_WAIT_MS;
      for (let cursor = after; ; ) {
        const stretch =
          recent.since(cursor) ?? (await backlogs.run(() => readBacklog(term, cursor, recent.head)));
        const batch = await tell(term, caller, stretch);
        assertStillServed(caller);
        const leftMs = until - clock.monotonic();
        if (batch.events.length > 0 || batch.revoked.length > 0 || batch.hasGap || leftMs <= 0) return batch;
        cursor = batch.cursor;
        if (cursor.sequence >= recent.head.sequence) await recent.waitForNews(leftMs);
      }
    }),
    route(sendEvent, (event, caller) =>
      log({
        ...event,
        user: caller.name,
        via: caller.kind === "user" ? caller.via : undefined,
        chain: caller.chain,
      }),
    ),
    route(sendOpenHook, (event) => {
      if (readApiConfig(configForUsers(term)).webhook_disable_auth && isHook(event.tag)) return log(event);
      throw new RequestError(
        "unauthenticated",
        "A hook needs a token, unless the master has webhook_disable_auth.",
      );
    }),
  ];
}
