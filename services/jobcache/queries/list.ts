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
import { compileGlob } from "../../../libs/python/index.ts";
import { timestamp } from "../database/bulk.ts";
import { cleanText } from "../database/clean.ts";
import { type Db, rowsOf } from "../database/database.ts";
import { JOB_FIELDS, type JobFields, readJob } from "./stored-job.ts";
import { visibleAmong } from "./visible.ts";

const PAGE_JOBS = 250;
/** Of the jobs' arguments and targets together. */
const MAX_LISTED_BYTES = 64 * 1024 * 1024;

type Listing = ReplyOf<typeof listJobs>;

export function findJobs(db: Db, request: RequestOf<typeof listJobs>): Promise<Listing> {
  const { functions = [], targets = [], from, to } = request;
  const conditions = [mayMatch("fun", functions), mayMatch("target", targets)];
  if (from !== undefined) conditions.push(sql`published_at >= ${timestamp(from)}`);
  if (to !== undefined) conditions.push(sql`published_at <= ${timestamp(to)}`);
  const [functionMatches, targetMatches] = [matcherOf(functions), matcherOf(targets)];
  return newestJobs(db, sql.join(conditions, sql` and `), request, ({ calls, target }) => {
    return calls.some(({ fun }) => functionMatches(fun)) && [target.expr].flat().some(targetMatches);
  });
}

function matcherOf(globs: readonly string[]): (text: string) => boolean {
  const tests = globs.map(compileGlob);
  return (text) => tests.length === 0 || tests.some((test) => test(text));
}

/** Lets the database pass over most jobs. It admits too many, since LIKE has no classes and lists are joined. */
function mayMatch(column: string, globs: readonly string[]): RawBuilder<unknown> {
  if (globs.length === 0) return sql`true`;
  const patterns = globs.map((glob) => `%${cleanText(glob).replace(/\[.*\]|[*?%_\\]/gs, "%")}%`);
  return sql`${sql.id(column)} like any (${patterns}::text[])`;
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
