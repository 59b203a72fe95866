import { sql } from "kysely";
import type { listHighstates, listPresence, ReplyOf, RequestOf } from "../../../libs/protocol/index.ts";
import { milliseconds, timestamp } from "../database/bulk.ts";
import { type Db, rowsOf } from "../database/database.ts";
import { between } from "./filters.ts";
import { JOB_FIELDS, type JobFields, readJob } from "./stored-job.ts";
import { visibleAmong } from "./visible.ts";

type Highstates = ReplyOf<typeof listHighstates>;
type Presence = ReplyOf<typeof listPresence>;

const MAX_STRETCHES = 500;

export async function findHighstates(
  db: Db,
  { minion, view }: RequestOf<typeof listHighstates>,
): Promise<Highstates> {
  // The limits make each an index's look-up, whatever the planner believes of the tables' sizes.
  const highstates = await rowsOf(
    db,
    sql<Highstates["highstates"][number]>`
      select host.minion, last.jid, ${milliseconds("last.published_at")} as "publishedAt", outcome,
        coalesce(states, 0) as states, coalesce(changed, 0) as changed,
        coalesce(would_change, 0) as "wouldChange", coalesce(failed, 0) as failed
      from brine.minions as host
        cross join lateral (select jid, published_at from brine_private.highstates
          where minion = host.minion order by published_at desc limit 1) as last
        cross join lateral (select outcome from brine.outcomes
          where jid = last.jid and minion = host.minion limit 1) as run
        left join lateral (select states, changed, would_change, failed from brine.state_runs
          where jid = last.jid and minion = host.minion limit 1) as counts on true
      where ${minion === undefined ? sql`true` : sql`host.minion = ${minion}`} order by host.minion`,
  );
  if (!view) return { highstates };
  const jids = [...new Set(highstates.map(({ jid }) => jid))];
  const jobs = await rowsOf(
    db,
    sql<JobFields>`select ${JOB_FIELDS} from brine_private.jobs where jid = any (${jids}::text[])`,
  );
  const visible = new Set(Array.from(await visibleAmong(db, view, jobs.map(readJob)), ({ jid }) => jid));
  return { highstates: highstates.filter(({ jid }) => visible.has(jid)) };
}

/** The master has judged whether a user may see this minion. */
export async function findPresence(
  db: Db,
  { minion, from = 0, to }: RequestOf<typeof listPresence>,
): Promise<Presence> {
  const known = await rowsOf(db, sql`select from brine_private.minions where minion = ${minion}`);
  if (known.length === 0) return {};
  const latest = (limit: number, conditions: ReturnType<typeof between>) =>
    rowsOf(
      db,
      sql<NonNullable<Presence["stretches"]>[number]>`
        select ${milliseconds("connected_at")} as "from", ${milliseconds("disconnected_at")} as "to", reason
        from brine.presence where minion = ${minion} and ${sql.join(conditions, sql` and `)}
        order by connected_at desc limit ${limit}`,
    );
  const within = await latest(MAX_STRETCHES, between("connected_at", from, to));
  const more = within.length === MAX_STRETCHES;
  const before = more ? [] : await latest(1, [sql`connected_at < ${timestamp(from)}`]);
  return { stretches: [...within, ...before].reverse(), more };
}
