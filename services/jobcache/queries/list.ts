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
import { keyText } from "../database/clean.ts";
import { type Db, rowsOf } from "../database/database.ts";
import { between, matcherOf, mayMatch } from "./filters.ts";
import { JOB_FIELDS, type JobFields, readJob } from "./stored-job.ts";
import { visibleAmong } from "./visible.ts";

const PAGE_JOBS = 250;
/** Of the jobs' arguments and targets together. */
const MAX_LISTED_BYTES = 64 * 1024 * 1024;

type Listing = ReplyOf<typeof listJobs>;

export async function findJobs(db: Db, request: RequestOf<typeof listJobs>): Promise<Listing> {
  const { functions, targets, users, minions = [], before, from, to } = request;
  const conditions = [
    mayMatch(["fun"], functions),
    mayMatch(["target"], targets),
    mayMatch(["user", "sudo_user"], users),
    ...between("published_at", from, to),
  ];
  if (minions.length > 0)
    conditions.push(
      sql`jid in (select jid from brine_private.runs where minion = any (${await idsMatching(db, minions)}::text[]))`,
    );
  if (before !== undefined)
    conditions.push(
      sql`(published_at, jid) < (select published_at, jid from brine_private.jobs where jid = ${before})`,
    );
  const [isFunction, isTarget, isUser] = [matcherOf(functions), matcherOf(targets), matcherOf(users)];
  const accepts = ({ calls, target, user, sudoUser }: StoredJob): boolean =>
    isFunction(calls.map(({ fun }) => fun)) && isTarget([target.expr].flat()) && isUser([user, sudoUser]);
  return {
    ...(await newestJobs(db, sql.join(conditions, sql` and `), request, accepts)),
    knowsAllFilters: true,
  };
}

/** Among the ids that were ever accepted. A roster may also name others, so each glob stands for itself too. */
async function idsMatching(db: Db, globs: readonly string[]): Promise<string[]> {
  const matches = matcherOf(globs);
  const known = await rowsOf(
    db,
    sql<{ minion: string }>`select minion from brine_private.minions where ${mayMatch(["minion"], globs)}`,
  );
  return [...globs.map(keyText), ...known.map(({ minion }) => minion).filter((id) => matches([id]))];
}

async function newestJobs(
  db: Db,
  condition: RawBuilder<unknown>,
  { limit = DEFAULT_LISTED_JOBS, view }: RequestOf<typeof listActiveJobs>,
  accepts: (job: StoredJob) => boolean = () => true,
): Promise<Listing> {
  const jobs: StoredJob[] = [];
  let bytes = 0;
  let older = sql`true`;
  for (let pageSize = Math.min(limit + 1, PAGE_JOBS); ; pageSize = PAGE_JOBS) {
    const page = await rowsOf(
      db,
      sql<JobFields>`select ${JOB_FIELDS} from brine_private.jobs where ${condition} and ${older}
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
  const { jobs, more } = await newestJobs(db, sql`closed_at is null`, request);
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
