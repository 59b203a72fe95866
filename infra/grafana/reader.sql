-- Lets the role brine_reader read what the dashboards show, and nothing that a job was given or gave back.
-- Run it as the database's owner, once brine-jobcache has made its views. It can be run again at any time.

do $$
begin
  if not exists (select from pg_roles where rolname = 'brine_reader') then
    create role brine_reader login;
  end if;
exception when insufficient_privilege then
  raise exception 'The role brine_reader does not exist, and % may not create roles.', current_user
    using hint = 'Have an administrator run CREATE ROLE brine_reader LOGIN, then run this file again.';
end
$$;

-- Every role may make temporary tables, and so fill the disk, until that is taken from them all. The owner keeps it.
do $$
begin
  execute format('revoke temporary on database %I from public, brine_reader', current_database());
end
$$;

-- A forgotten query or transaction would hold up vacuuming, and an upgrade of the views.
do $$
declare
  limits text := format(
    'alter role brine_reader connection limit 20; '
    'alter role brine_reader in database %1$I set statement_timeout = ''30s''; '
    'alter role brine_reader in database %1$I set idle_in_transaction_session_timeout = ''30s'';',
    current_database());
begin
  execute limits;
exception when insufficient_privilege then
  raise warning 'The role brine_reader has no limits, since % may not alter roles.', current_user
    using hint = 'Have an administrator run: ' || limits;
end
$$;

revoke all on all tables in schema brine from brine_reader;
grant usage on schema brine to brine_reader;

grant select
  on brine.jobs, brine.job_totals, brine.outcomes, brine.undecided, brine.state_runs,
    brine.minions, brine.presence, brine.projection
  to brine_reader;

-- Not state_id, name, comment or changes.
grant select (jid, minion, position, published_at, sls, label, fun, result, changed, duration_ms)
  on brine.state_results to brine_reader;

-- Not problem, which may quote the event.
grant select (sequence, logged_at, subject) on brine.set_aside to brine_reader;

-- Not an event's data, a reaction's detail, or a step's state_id and comment.
grant select (event_id, tag, source, minion, "user", jid, logged_at, fired_at, sequence)
  on brine.events to brine_reader;
grant select (id, file, name, fun, target, outcome, jid, decided_at, ended_at, event_id, tag, minion, event_at,
    event_sequence, note)
  on brine.reactions to brine_reader;
grant select (jid, label, fun, sls, outcome, began_at, ended_at, changed, child_jids)
  on brine.orchestration_steps to brine_reader;
