import { sql } from "kysely";
import type { ReplyOf, RequestOf, readOutputs, readProgress } from "../../../libs/protocol/index.ts";
import { milliseconds } from "../database/bulk.ts";
import { cut } from "../database/clean.ts";
import { type Db, rowsOf } from "../database/database.ts";
import { JOB_FIELDS, type JobFields, readJob } from "./stored-job.ts";
import { visibleAmong } from "./visible.ts";

/** Summaries of one job. The database does the grouping, so no return leaves it. */

type Request = RequestOf<typeof readProgress>;
type Progress = NonNullable<ReplyOf<typeof readProgress>["progress"]>;
type Outputs = NonNullable<ReplyOf<typeof readOutputs>["outputs"]>;

const MAX_STEPS = 1000;
const MAX_GROUPS = 100;
const EXCERPT_CHARACTERS = 400;
/** A larger return isn't read for an excerpt. */
const MAX_EXCERPTED_BYTES = 256 * 1024;

async function visibleJob(db: Db, { jid, view }: Request) {
  const rows = await rowsOf(
    db,
    sql<JobFields>`select ${JOB_FIELDS} from brine_private.jobs where jid = ${jid}`,
  );
  const [job] = await visibleAmong(db, view, rows.map(readJob));
  return job;
}

export async function findProgress(db: Db, request: Request): Promise<ReplyOf<typeof readProgress>> {
  const job = await visibleJob(db, request);
  if (!job) return {};
  const { jid } = job;
  const roster = await rowsOf(
    db,
    sql<Progress["roster"][number]>`select outcome, json_agg(minion order by minion) as minions
      from brine.outcomes where jid = ${jid} group by outcome order by outcome`,
  );
  const turns = sql<Pick<Progress, "released">>`
    select coalesce(json_agg(outcome order by released_at, minion), '[]') as released
    from brine.outcomes where jid = ${jid} and released_at is not null`;
  const [{ released } = { released: [] }] = job.batch ? await rowsOf(db, turns) : [];
  const steps = sql<Progress["steps"][number]>`
    select state_id as id, fun, outcome, ${milliseconds("began_at")} as "beganAt",
      ${milliseconds("ended_at")} as "endedAt", left(comment, 2000) as comment, to_json(child_jids) as jids
    from brine.orchestration_steps where jid = ${jid} order by began_at limit ${MAX_STEPS}`;
  return { progress: { job, roster, released, steps: job.orchestration ? await rowsOf(db, steps) : [] } };
}

/** A command's process id differs on every host. */
const withoutPid = (column: string) =>
  sql.raw(`case when jsonb_typeof(${column}) = 'object' then ${column} - 'pid' else ${column} end`);

const IS_NOTABLE = sql`changed or result is not true`;

/** State runs are alike when the same states failed or changed in the same way, however long they took. */
export async function findOutputs(db: Db, request: Request): Promise<ReplyOf<typeof readOutputs>> {
  const job = await visibleJob(db, request);
  if (!job) return {};
  const { jid } = job;
  const runsAny = (prefix: string) => sql.lit(job.calls.some(({ fun }) => fun.startsWith(prefix)));
  // Each run's rows are looked up by index, since the planner knows nothing of a new job's size.
  const rows = await rowsOf(
    db,
    sql<Outputs["groups"][number] & { total: number }>`
      with groups as (
        select outcome, json_agg(minion order by minion) as minions, count(*) as size, min(minion) as first,
          min(reason) as reason, min(left(summary, ${EXCERPT_CHARACTERS + 1})) as summary
        from brine.outcomes as run
          left join lateral (
            select coalesce(md5(string_agg(concat_ws(' ', fun, state_id, result, comment, ${withoutPid("changes")}), ''
                order by position) filter (where ${IS_NOTABLE})), '') as digest,
              coalesce(string_agg(
                case when result then 'Changed: ' when not result then 'Failed: ' else 'Would change: ' end || state_id,
                chr(10) order by result is not false, position) filter (where ${IS_NOTABLE}), 'No changes') as summary
            from brine.state_results where ${runsAny("state.")} and jid = run.jid and minion = run.minion
            having count(*) > 0) as states on true
          left join lateral (
            select case when ${runsAny("cmd.")} and octet_length(raw) <= ${MAX_EXCERPTED_BYTES} and jsonb_typeof(value) = 'object'
              then md5((value - 'pid')::text) else md5(raw) end as digest
            from brine.returns where states.digest is null and jid = run.jid and minion = run.minion
            limit 1) as returned on true
        where jid = ${jid} and outcome not in ('pending', 'running')
        group by outcome, coalesce(states.digest, returned.digest, reason)
      ), shown as (
        select *, count(*) over ()::integer as total,
          array_position(array['failed', 'killed', 'lost', 'no_response', 'not_connected', 'expired', 'unknown_minion',
            'queued', 'succeeded'], outcome) as rank,
          row_number() over (partition by outcome order by size desc, first) as place
        from groups order by place, rank limit ${MAX_GROUPS}
      )
      select outcome, minions, total, coalesce(summary, (
          select case when octet_length(raw) > ${MAX_EXCERPTED_BYTES} then pg_size_pretty(octet_length(raw)::bigint) || ' of output'
            else left(coalesce((case when ${runsAny("cmd.")} then ${withoutPid("value")} else value end) #>> '{}', 'None'), ${EXCERPT_CHARACTERS + 1}) end
          from brine.returns where jid = ${jid} and minion = first
        ), reason, '') as excerpt
      from shown order by rank, place`,
  );
  const groups = rows.map(({ outcome, minions, excerpt }) => ({
    outcome,
    minions,
    excerpt: cut(excerpt, EXCERPT_CHARACTERS),
  }));
  return { outputs: { groups, total: rows[0]?.total ?? 0 } };
}
