import { encode, type Principal, type ReplyOf, type readFeed } from "../../../libs/protocol/index.ts";
import { saltStamp } from "../../../libs/runners/runs.ts";
import { sightOf } from "../access/sight.ts";
import type { Term } from "../term.ts";
import type { Stretch } from "./items.ts";
import { newsOf, type PastJobs, UNTELLABLE } from "./news.ts";

type Batch = ReplyOf<typeof readFeed>;

const MAX_BATCH_BYTES = 4 * 1024 * 1024;

/** What the caller may see of a stretch of the log, as their rules are now. */
export async function tell(term: Term, caller: Principal, stretch: Stretch): Promise<Batch> {
  const { sequence, time } = stretch.cursor;
  const batch: Batch = {
    cursor: { sequence, time },
    events: [],
    revoked: [],
    hasGap: stretch.hasGap ?? false,
  };
  if (stretch.items.length === 0) return batch;
  const sight = await sightOf(term, caller);
  const past: PastJobs = new Map();
  let bytes = 0;
  for (const item of stretch.items) {
    const { event, name } = item.entry;
    if (event.type === "token" && event.state === "revoked" && sight.isOwn(event)) batch.revoked.push(name);
    const news = await newsOf(term, item, past);
    if (news === UNTELLABLE) batch.hasGap = true;
    if (news === UNTELLABLE || !news) continue;
    const seen = await news.dataFor(sight);
    if (!seen) continue;
    const cursor = { sequence: item.sequence, time: item.time };
    const data = new Map(seen).set("_stamp", saltStamp(item.entry.time));
    batch.events.push({ cursor, tag: news.tag, data });
    bytes += encode(data).length;
    if (bytes >= MAX_BATCH_BYTES) return { ...batch, cursor };
  }
  return batch;
}
