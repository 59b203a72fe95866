import { type Migration, sql } from "kysely";
import { OUTCOMES_KEY, searchKey } from "./search-keys.ts";

/** A released migration never changes. The views are not made here: see views.ts. */

function statements(script: string): Migration {
  return {
    async up(db) {
      for (const statement of script.split(/;$/m)) if (statement.trim()) await sql.raw(statement).execute(db);
    },
  };
}

/**
 * Runs, returns and states repeat their job's `published_at`, so that a query over a time range reads that
 * range and no more, however long the history is.
 */
const tables = statements(`
  create table brine_private.cursor (
    only_row boolean primary key default true check (only_row),
    sequence bigint not null default 0,
    logged_at timestamptz not null default 'epoch',
    -- Where the projection stood when the log last turned out to have lost its tail.
    broken_at timestamptz,
    first_presence_sequence bigint,
    first_presence_at timestamptz
  );

  create table brine_private.jobs (
    jid text collate "C" primary key,
    sequence bigint not null,
    logged_at timestamptz not null,
    published_at timestamptz not null,
    fun text not null,
    target text not null,
    target_type text not null,
    "user" text not null,
    schedule text,
    retry_of text collate "C",
    -- For a scheduled job: the jid that its minion proposed, a space, and the minion.
    proposal text collate "C",
    calls jsonb not null,
    request bytea not null,
    selection bytea not null,
    cancelled_by text,
    minions integer not null,
    pending integer not null,
    queued integer not null,
    running integer not null,
    succeeded integer not null,
    failed integer not null,
    killed integer not null,
    not_connected integer not null,
    no_response integer not null,
    lost integer not null,
    expired integer not null,
    skipped integer not null,
    unknown_minion integer not null,
    undecided integer not null,
    closed_at timestamptz
  );
  create index on brine_private.jobs (published_at, jid);
  create index on brine_private.jobs (closed_at);
  create unique index on brine_private.jobs (proposal) where proposal is not null;

  -- No indexed column changes, and each page keeps room, so that a run's updates leave the indexes alone.
  create table brine_private.runs (
    jid text collate "C" not null,
    minion text collate "C" not null,
    published_at timestamptz not null,
    outcome text not null,
    reason text,
    retcode integer,
    released_at timestamptz,
    start_by timestamptz,
    started_at timestamptz,
    finished_at timestamptz,
    pid integer,
    instances text,
    session bigint,
    interrupted boolean,
    primary key (jid, minion)
  ) with (fillfactor = 70);
  create index on brine_private.runs (published_at);
  create index on brine_private.runs (minion, published_at);

  create table brine_private.returns (
    jid text collate "C" not null,
    minion text collate "C" not null,
    success boolean not null,
    outputter text,
    value jsonb not null,
    raw bytea not null,
    primary key (jid, minion)
  );

  create table brine_private.undecided (
    jid text collate "C" not null,
    minion text collate "C" not null,
    reason text not null
  );
  create index on brine_private.undecided (jid);

  create table brine_private.state_runs (
    jid text collate "C" not null,
    minion text collate "C" not null,
    published_at timestamptz not null,
    states integer not null,
    changed integer not null,
    would_change integer not null,
    failed integer not null,
    primary key (jid, minion)
  );
  create index on brine_private.state_runs (published_at);

  create table brine_private.state_results (
    jid text collate "C" not null,
    minion text collate "C" not null,
    position integer not null,
    published_at timestamptz not null,
    sls text,
    state_id text not null,
    label text,
    fun text not null,
    name text not null,
    result boolean,
    changed boolean not null,
    duration_ms double precision,
    comment text,
    changes jsonb,
    primary key (jid, minion, position)
  );
  create index on brine_private.state_results (published_at) where changed or result is not true;

  create table brine_private.minions (
    minion text collate "C" primary key,
    -- Null unless its key is accepted.
    public_key text collate "C",
    connected boolean not null,
    since timestamptz,
    reason text,
    address text,
    presence bytea not null
  );
  create index on brine_private.minions (public_key);

  create table brine_private.grains (
    minion text collate "C" primary key,
    grains jsonb not null
  );

  create table brine_private.presence (
    minion text collate "C" not null,
    connected_at timestamptz not null,
    disconnected_at timestamptz,
    reason text,
    address text
  );
  create index on brine_private.presence (minion, connected_at);
  create index on brine_private.presence (disconnected_at);

  create table brine_private.set_aside (
    logged_at timestamptz not null,
    sequence bigint not null,
    subject text not null,
    problem text not null,
    primary key (logged_at, sequence)
  );
`);

const killOrders = statements(`
  alter table brine_private.jobs add column kill_ordered_by text, add column kill_ordered_at timestamptz;
`);

const audit = statements(`
  alter table brine_private.jobs add column sudo_user text;

  create table brine_private.audit (
    id text collate "C" primary key,
    at timestamptz not null,
    "user" text,
    via text,
    sudo_user text,
    source text,
    action text not null,
    subject text,
    allowed boolean not null,
    detail text,
    count integer not null,
    -- A key's record that doesn't name its change. The next one's is told by comparing the two.
    key_record bytea
  );
  create index on brine_private.audit (at, id);
  create index on brine_private.audit (subject, at) where key_record is not null;
`);

const orchestrations = statements(`
  alter table brine_private.jobs
    add column cause_jid text collate "C", add column cause_step text collate "C", add column cause_sequence bigint;
  create index on brine_private.jobs (cause_jid) where cause_jid is not null;
  create index on brine_private.jobs (cause_sequence) where cause_sequence is not null;

  create table brine_private.steps (
    jid text collate "C" not null,
    key text collate "C" not null,
    state_id text not null,
    fun text not null,
    sls text,
    began_at timestamptz not null,
    ended_at timestamptz,
    result boolean,
    changed boolean,
    comment text,
    primary key (jid, key)
  );
  create index on brine_private.steps (began_at);
`);

const reactions = statements(`
  create table brine_private.events (
    sender text collate "C" not null,
    id text collate "C" not null,
    tag text not null,
    sequence bigint not null,
    logged_at timestamptz not null,
    fired_at timestamptz,
    "user" text,
    jid text collate "C",
    beacon text,
    data jsonb not null,
    primary key (sender, id)
  );
  create index on brine_private.events (logged_at);

  create table brine_private.reactions (
    jid text collate "C" primary key,
    file text not null,
    name text,
    fun text,
    target text,
    note text,
    outcome text not null,
    detail text,
    decided_at timestamptz not null,
    ended_at timestamptz,
    tag text not null,
    sender text collate "C" not null,
    event_id text collate "C" not null,
    event_sequence bigint not null,
    event_at timestamptz not null
  );
  create index on brine_private.reactions (decided_at);
`);

/** Finds each minion's last highstate without reading the rest of the history. */
const highstates = statements(`
  create table brine_private.highstates (
    jid text collate "C" not null,
    minion text collate "C" not null,
    published_at timestamptz not null,
    primary key (jid, minion)
  );
  insert into brine_private.highstates
    select jid, minion, published_at from brine_private.returns join brine_private.jobs using (jid)
    where fun = 'state.highstate'
      or fun in ('state.apply', 'state.test') and calls #> '{0,args,0}' is null and calls #> '{0,kwargs,mods}' is null;
  create index on brine_private.highstates (minion, published_at);
`);

function searchIndexes(table: string, order: string, columns: readonly string[]): string {
  return columns
    .map(
      (column) =>
        `create index ${table}_by_${column} on brine_private.${table} (${searchKey(column)}, ${order});`,
    )
    .join("\n");
}

/** The planner knows nothing of an index's expression until its table has been analysed. */
const searches = statements(`
  ${searchIndexes("jobs", "published_at, jid", ["fun", "target", "user", "sudo_user"])}
  create index jobs_by_outcomes on brine_private.jobs (${OUTCOMES_KEY}, published_at, jid);
  create index jobs_open on brine_private.jobs (published_at, jid) where closed_at is null;
  ${searchIndexes("audit", "at", ["user", "sudo_user", "action", "subject"])}
  create index audit_refused on brine_private.audit (at) where not allowed;
  ${searchIndexes("reactions", "decided_at", ["tag", "file", "outcome"])}
  analyze brine_private.jobs, brine_private.audit, brine_private.reactions;
`);

export const MIGRATIONS: Record<string, Migration> = {
  "0001-tables": tables,
  "0002-kill-orders": killOrders,
  "0003-final-runs": statements("alter table brine_private.runs add column is_final boolean;"),
  "0004-landmarks": statements(
    "alter table brine_private.cursor add column landmarks jsonb not null default '[]';",
  ),
  "0005-audit": audit,
  "0006-orchestrations": orchestrations,
  "0007-sealed-returns": statements("alter table brine_private.returns add column sealed bytea;"),
  "0008-reactions": reactions,
  "0009-highstates": highstates,
  "0010-searches": searches,
};

/** The tables in which a job has rows, by `jid`. */
export const JOB_TABLES = [
  "highstates",
  "steps",
  "state_results",
  "state_runs",
  "returns",
  "undecided",
  "runs",
  "jobs",
] as const;
