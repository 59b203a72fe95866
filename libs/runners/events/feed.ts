import { RevokedError } from "../../client/line.ts";
import { pause, systemClock } from "../../platform/index.ts";
import { FEED_POLL_MS, RequestError, readFeed } from "../../protocol/index.ts";
import type { Dict } from "../../python/index.ts";
import type { RunnerContext } from "../runner.ts";

/** Polls the master for the events that a user's rules cover, until `onEvent` gives false or the signal fires. */
export async function followFeed(
  { host, signal, warn, onListening }: RunnerContext,
  onEvent: (tag: string, data: Dict) => boolean,
): Promise<void> {
  let { cursor } = await host.ask(readFeed, {}, 60_000);
  onListening?.();
  while (!signal?.aborted) {
    const batch = await host.ask(readFeed, { after: cursor }, FEED_POLL_MS).catch((error: unknown) => {
      // A revoked credential can't reach the bus, and must not wait for it.
      const isOutage =
        error instanceof RequestError && error.code === "unavailable" && !(error instanceof RevokedError);
      if (!isOutage) throw error;
      return pause(systemClock, 500);
    });
    if (!batch) continue;
    if (batch.hasGap) warn("Some events can no longer be told.");
    for (const { tag, data } of batch.events) if (signal?.aborted || !onEvent(tag, data)) return;
    cursor = batch.cursor;
  }
}
