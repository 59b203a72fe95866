import { type RawBuilder, sql } from "kysely";
import {
  DEFAULT_LISTED_JOBS,
  hasReturned,
  isOpen,
  type listActiveJobs,
  type listJobs,
  type Outcome,
  type ReplyOf,
  type RequestOf,
  type StoredJob,
} from "../../../libs/protocol/index.ts";
import { timestamp } from "../database/bulk.ts";
import { type Db, rowsOf } from "../database/database.ts";
import { OUTCOMES_KEY } from "../database/search-keys.ts";
import { between, matcherOf } from "./filters.ts";
import { anyOf, keysStarting, narrowTo, withKeys } from "./narrowing.ts";
import { jobsWith, type Pager } from "./rosters.ts";
import { JOB_FIELDS, JOBS, type JobFields, readJob } from "./stored-job.ts";
import { mayBeVisible, visibleAmong } from "./visible.ts";

const PAGE_JOBS = 250;
/** Of the jobs' arguments and targets together. */
const MAX_LISTED_BYTES = 64 * 1024 * 1024;

type Listing = ReplyOf<typeof listJobs>;

export async function findJobs(db: Db, request: RequestOf<typeof listJobs>): Promise<Listing> {
  const { functions, targets, users, minions, outcomes = [], before, from, to, view } = request;
  const conditions = [
    await narrowTo(db, JOBS, ["fun"], functions),
    await narrowTo(db, JOBS, ["target"], targets),
    await narrowTo(db, JOBS, ["user", "sudo_user"], users),
    await havingOneOf(db, outcomes),
    await mayBeVisible(db, view),
  ];
  const period = between("published_at", from, to);
  if (before !== undefined)
    period.push(
      sql`(published_at, jid) < (select published_at, jid from brine_private.jobs where jid = ${before})`,
    );
  const wanted = await jobsWith(db, sql.join(conditions, sql` and `), minions);
  const pager: Pager = (older, size) => wanted(sql.join([...period, older], sql` and `), size);
  const [isFunction, isTarget, isUser] = [matcherOf(functions), matcherOf(targets), matcherOf(users)];
  const accepts = ({ calls, target, user, sudoUser }: StoredJob): boolean =>
    isFunction(calls.map(({ fun }) => fun)) && isTarget([target.expr].flat()) && isUser([user, sudoUser]);
  return {
    ...(await newestJobs(db, pager, request, accepts)),
    knowsAllFilters: true,
    knowsOutcomes: true,
  };
}

async function havingOneOf(db: Db, outcomes: readonly Outcome[]): Promise<RawBuilder<unknown>> {
  if (outcomes.length === 0) return sql`true`;
  const index = { ...JOBS, key: sql.raw(OUTCOMES_KEY) };
  const stored = await keysStarting(db, index, [""]);
  if (!stored) return sql`${sql.raw(outcomes.join(" + "))} > 0`;
  const keys = stored.filter((key) => outcomes.some((outcome) => key.split(" ").includes(outcome)));
  return anyOf(JOBS, [await withKeys(db, index, keys)]);
}

async function newestJobs(
  db: Db,
  pager: Pager,
  { limit = DEFAULT_LISTED_JOBS, view }: RequestOf<typeof listActiveJobs>,
  accepts: (job: StoredJob) => boolean = () => true,
): Promise<Listing> {
  const jobs: StoredJob[] = [];
  let bytes = 0;
  let older = sql`true`;
  for (let pageSize = Math.min(limit + 1, PAGE_JOBS); ; pageSize = PAGE_JOBS) {
    const page = await rowsOf(
      db,
      sql<JobFields>`select ${JOB_FIELDS} from brine_private.jobs where ${pager(older, pageSize)}
        order by published_at desc, jid desc limit ${pageSize}`,
    );
    const found = page.map((row) => ({ row, job: readJob(row) })).filter(({ job }) => accepts(job));
    const visible = await visibleAmong(
      db,
      view,
      found.map(({ job }) => job),
    );
    for (const { row, job } of found) {
      if (!visible.has(job)) continue;
      if (jobs.length === limit || bytes > MAX_LISTED_BYTES) return { jobs, more: true };
      jobs.push(job);
      bytes += row.request.length;
    }
    const last = page.at(-1);
    if (!last || page.length < pageSize) return { jobs, more: false };
    older = sql`(published_at, jid) < (${timestamp(last.time)}, ${last.jid})`;
  }
}

export async function findActiveJobs(
  db: Db,
  request: RequestOf<typeof listActiveJobs>,
): Promise<ReplyOf<typeof listActiveJobs>> {
  const { jobs, more } = await newestJobs(db, await jobsWith(db, sql`closed_at is null`), request);
  const active = new Map<string, ReplyOf<typeof listActiveJobs>["jobs"][number]>(
    jobs.map((job) => [job.jid, { ...job, running: [], returned: [], waiting: [] }]),
  );
  const runs = await rowsOf(
    db,
    sql<{ jid: string; minion: string; outcome: Outcome; pid: number | null }>`
      select jid, minion, outcome, pid from brine_private.runs
      where jid = any (${[...active.keys()]}::text[]) order by jid, minion`,
  );
  for (const { jid, minion, outcome, pid } of runs) {
    const job = active.get(jid);
    if (outcome === "running") job?.running.push({ minion, pid: pid ?? undefined });
    else if (isOpen(outcome)) job?.waiting.push(minion);
    else if (hasReturned(outcome)) job?.returned.push(minion);
  }
  return { jobs: [...active.values()], more };
}
