import { sql } from "kysely";
import {
  encode,
  type JobEvent,
  type LogEntry,
  minionsTouchedBy,
  OUTCOMES,
  type Outcome,
  type Published,
  type Run,
  type RunResult,
  rosterOf,
  type StoredJob,
} from "../../../libs/protocol/index.ts";
import { dict } from "../../../libs/python/index.ts";
import { insertion, milliseconds, type RowOf, rowSource, type Statement } from "../database/bulk.ts";
import { jsonCopy, keyText, NO_COPY } from "../database/clean.ts";
import { type Db, rowsOf } from "../database/database.ts";
import { KILL_FIELDS, type KillFields, readKill } from "../database/kills.ts";
import { RUN_COLUMNS, RUN_FIELDS, type RunFields, readRun, runRow } from "../database/runs.ts";
import type { JobSource } from "./scheduled.ts";

/** A job as one batch sees it. */
export interface BatchJob {
  readonly jid: string;
  readonly publishedAt: number;
  readonly fun: string;
  /** The runs that the batch touches. */
  readonly runs: Map<string, Run>;
  readonly changed: Set<string>;
  readonly counts: Record<Outcome, number>;
  closedAt: number | undefined;
  cancelledBy: string | undefined;
  kill?: StoredJob["kill"];
  /** Present when this batch publishes it. */
  readonly source?: JobSource & LogEntry<Published>;
}

/** A return that the fold took. */
export interface TakenReturn {
  readonly job: BatchJob;
  readonly minion: string;
  readonly result: RunResult;
}

const perOutcome = <T>(value: T) =>
  Object.fromEntries(OUTCOMES.map((outcome) => [outcome, value])) as Record<Outcome, T>;

const PROGRESS_COLUMNS = {
  jid: "text",
  cancelled_by: "text",
  kill_ordered_by: "text",
  kill_ordered_at: "time",
  closed_at: "time",
  ...perOutcome("integer" as const),
} as const;

const JOB_COLUMNS = {
  ...PROGRESS_COLUMNS,
  sequence: "bigint",
  logged_at: "time",
  published_at: "time",
  fun: "text",
  target: "text",
  target_type: "text",
  user: "text",
  sudo_user: "text",
  schedule: "text",
  retry_of: "text",
  cause_jid: "text",
  cause_step: "text",
  cause_sequence: "bigint",
  proposal: "text",
  minions: "integer",
  undecided: "integer",
  calls: "jsonb",
  request: "bytea",
  selection: "bytea",
} as const;

const UNDECIDED_COLUMNS = { jid: "text", minion: "text", reason: "text" } as const;
const NO_RUNS = perOutcome(0);

export function newJob(source: JobSource & LogEntry<Published>): BatchJob {
  const { jid, calls } = source.event;
  const changed = new Set(rosterOf(source.event));
  return {
    jid,
    publishedAt: source.time,
    fun: calls.map(({ fun }) => fun).join(","),
    runs: new Map(),
    changed,
    counts: { ...NO_RUNS, pending: changed.size },
    closedAt: changed.size === 0 ? source.time : undefined,
    cancelledBy: undefined,
    source,
  };
}

type ProgressFields = Record<Outcome, number> &
  KillFields & {
    jid: string;
    fun: string;
    published_at: number;
    closed_at: number | null;
    cancelled_by: string | null;
  };

/** The stored jobs that the entries speak of, each with the runs that they may change. */
export async function loadJobs(
  db: Db,
  entries: readonly LogEntry<JobEvent>[],
): Promise<Map<string, BatchJob>> {
  const rows = await rowsOf(
    db,
    sql<ProgressFields>`
      select jid, fun, ${milliseconds("published_at")} as published_at, ${milliseconds("closed_at")} as closed_at,
        cancelled_by, ${KILL_FIELDS}, ${sql.raw(OUTCOMES.join(", "))}
      from brine_private.jobs where jid = any (${[...new Set(entries.map(({ event }) => event.jid))]}::text[])`,
  );
  const jobs = new Map<string, BatchJob>();
  for (const {
    jid,
    fun,
    published_at,
    closed_at,
    cancelled_by,
    kill_ordered_by,
    kill_ordered_at,
    ...counts
  } of rows) {
    const progress = {
      counts,
      closedAt: closed_at ?? undefined,
      cancelledBy: cancelled_by ?? undefined,
      kill: readKill({ kill_ordered_by, kill_ordered_at }),
    };
    jobs.set(jid, { jid, fun, publishedAt: published_at, runs: new Map(), changed: new Set(), ...progress });
  }
  const wanted = new Map<string, { job: BatchJob; minion: string }>();
  for (const entry of entries) {
    const job = jobs.get(entry.event.jid);
    if (job) for (const minion of minionsTouchedBy(entry)) wanted.set(job.jid + minion, { job, minion });
  }
  if (wanted.size > 0) await loadRuns(db, [...wanted.values()]);
  return jobs;
}

async function loadRuns(db: Db, wanted: readonly { job: BatchJob; minion: string }[]): Promise<void> {
  const keys = wanted.map(({ job, minion }, at) => ({ at, jid: job.jid, minion: keyText(minion) }));
  // The limit keeps it an index lookup for each run, whatever the planner believes of the table's size.
  const rows = await rowsOf(
    db,
    sql<RunFields & { at: number }>`
      select at, run.* from (${rowSource({ at: "integer", jid: "text", minion: "text" }, keys)}) as wanted,
        lateral (
          select ${RUN_FIELDS} from brine_private.runs where jid = wanted.jid and minion = wanted.minion limit 1
        ) as run`,
  );
  for (const row of rows) {
    const key = wanted[row.at];
    key?.job.runs.set(key.minion, readRun(row));
  }
}

export function* jobStatements(jobs: readonly BatchJob[], withCopies: boolean): Generator<Statement> {
  const created = jobs.filter(({ source }) => source);
  const continued = jobs.filter(({ source }) => !source);
  const createdRows = created.flatMap((job) => (job.source ? jobRow(job, job.source, withCopies) : []));
  yield insertion("jobs", JOB_COLUMNS, createdRows);
  yield insertion("undecided", UNDECIDED_COLUMNS, created.flatMap(undecidedRows));
  yield insertion("runs", RUN_COLUMNS, created.flatMap(changedRuns));
  if (continued.length === 0) return;
  yield insertion("runs", RUN_COLUMNS, continued.flatMap(changedRuns), ["jid", "minion"]);
  const changes = Object.keys(PROGRESS_COLUMNS)
    .filter((name) => name !== "jid")
    .map((name) => `${name} = progress.${name}`);
  yield sql`update brine_private.jobs set ${sql.raw(changes.join(", "))}
    from (${rowSource(PROGRESS_COLUMNS, continued.map(progressRow))}) as progress
    where jobs.jid = progress.jid and jobs.jid = any (${continued.map(({ jid }) => jid)}::text[])`;
}

function changedRuns({ jid, publishedAt, runs, changed }: BatchJob): RowOf<typeof RUN_COLUMNS>[] {
  const rows: RowOf<typeof RUN_COLUMNS>[] = [];
  for (const [minion, run] of runs)
    if (changed.has(minion)) rows.push(runRow(jid, keyText(minion), publishedAt, run));
  return rows;
}

function progressRow({ jid, counts, closedAt, cancelledBy, kill }: BatchJob): RowOf<typeof PROGRESS_COLUMNS> {
  return {
    jid,
    ...counts,
    closed_at: closedAt,
    cancelled_by: cancelledBy,
    kill_ordered_by: kill?.user,
    kill_ordered_at: kill?.at,
  };
}

function jobRow(
  job: BatchJob,
  { sequence, time, event, origin }: JobSource & LogEntry<Published>,
  withCopies: boolean,
): RowOf<typeof JOB_COLUMNS> {
  const {
    type,
    jid,
    roster,
    release,
    verdicts,
    selection,
    retiredKeys,
    retiredCredentials,
    idempotency,
    ...request
  } = event;
  return {
    ...progressRow(job),
    sequence,
    logged_at: origin?.loggedAt ?? time,
    published_at: time,
    fun: job.fun,
    target: [event.target.expr].flat().join(","),
    target_type: event.target.type,
    user: event.user,
    sudo_user: event.sudoUser,
    schedule: event.schedule,
    retry_of: event.retryOf,
    cause_jid: event.cause?.jid,
    cause_step: event.cause?.kind === "step" ? event.cause.key : undefined,
    cause_sequence: event.cause?.kind === "event" ? event.cause.sequence : undefined,
    proposal: origin?.proposal,
    minions: job.runs.size,
    undecided: undecidedRows(job).length,
    calls: withCopies ? jsonCopy(event.calls.map((call) => dict(call))) : NO_COPY,
    request: encode(request),
    selection: encode(selection ?? null),
  };
}

function undecidedRows({ jid, source }: BatchJob): RowOf<typeof UNDECIDED_COLUMNS>[] {
  return (source?.event.selection?.undecided ?? []).flatMap(({ reason, minions }) =>
    minions.map((minion) => ({ jid, minion, reason })),
  );
}
