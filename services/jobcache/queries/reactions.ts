import { sql } from "kysely";
import {
  DEFAULT_LISTED_JOBS,
  type listReactions,
  type ReplyOf,
  type RequestOf,
  storedReactionSchema,
  validate,
} from "../../../libs/protocol/index.ts";
import { milliseconds } from "../database/bulk.ts";
import { type Db, rowsOf } from "../database/database.ts";
import { between, matcherOf } from "./filters.ts";
import { narrowTo } from "./narrowing.ts";

const REACTIONS = { table: "reactions", time: "decided_at" };
const PAGE_ROWS = 1000;

export async function findReactions(
  db: Db,
  { tags, files, outcomes, from, to, limit = DEFAULT_LISTED_JOBS }: RequestOf<typeof listReactions>,
): Promise<ReplyOf<typeof listReactions>> {
  const conditions = [
    await narrowTo(db, REACTIONS, ["tag"], tags),
    await narrowTo(db, REACTIONS, ["file"], files),
    await narrowTo(db, REACTIONS, ["outcome"], outcomes),
    ...between("decided_at", from, to),
  ];
  const [isTag, isFile, isOutcome] = [matcherOf(tags), matcherOf(files), matcherOf(outcomes)];
  const reactions: ReplyOf<typeof listReactions>["reactions"] = [];
  for (let older = sql`true`; ; ) {
    const page = await rowsOf(
      db,
      sql<Record<string, unknown>>`
        select jid, file, name, fun, target, note, outcome, detail, tag, nullif(sender, '') as minion,
          event_sequence::float8 as sequence, ${milliseconds("event_at")} as "eventAt"
        from brine_private.reactions where ${sql.join([...conditions, older], sql` and `)}
        order by decided_at desc, jid desc limit ${PAGE_ROWS}`,
    );
    for (const row of page) {
      const present = Object.entries(row).filter(([, field]) => field !== null);
      const reaction = validate(storedReactionSchema, Object.fromEntries(present));
      older = sql`(decided_at, jid) < (select decided_at, jid from brine_private.reactions where jid = ${reaction.jid})`;
      if (!isTag([reaction.tag]) || !isFile([reaction.file]) || !isOutcome([reaction.outcome])) continue;
      if (reactions.length === limit) return { reactions, more: true };
      reactions.push(reaction);
    }
    if (page.length < PAGE_ROWS) return { reactions, more: false };
  }
}
