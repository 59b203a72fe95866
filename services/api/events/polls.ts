import type { Cursor } from "../../../libs/bus/index.ts";
import type { BrineClient } from "../../../libs/client/index.ts";
import { FEED_POLL_MS, RequestError, readFeed } from "../../../libs/protocol/index.ts";
import { framesOf, idOf } from "./frames.ts";

export interface Batch {
  readonly cursor: Cursor;
  /** Its events as a stream has them, written once for all who share the poll. */
  readonly frames: Buffer;
  /** The ids of the user's tokens that were revoked meanwhile. */
  readonly revoked: readonly string[];
  readonly hasGap: boolean;
}

/** Streams with the same rights that stand at the same place share one poll. The master ends all polls at the same places. */
export class SharedPolls {
  readonly #polls = new Map<string, Promise<Batch>>();

  /** `rights` names all that the master's answer depends on. */
  async next(client: BrineClient, rights: string, after: Cursor): Promise<Batch> {
    const key = `${idOf(after)} ${rights}`;
    for (let shared = this.#polls.get(key); shared; shared = this.#polls.get(key)) {
      try {
        return await shared;
      } catch (error) {
        // That was another stream's token.
        if (!(error instanceof RequestError && error.code === "unauthenticated")) throw error;
      }
    }
    const poll = client
      .ask(readFeed, { after }, FEED_POLL_MS)
      .then((batch) => ({ ...batch, frames: Buffer.from(framesOf(batch)) }))
      .finally(() => this.#polls.delete(key));
    this.#polls.set(key, poll);
    return poll;
  }
}
