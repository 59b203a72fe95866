import type { TestSandbox } from "../../support/sandbox.ts";

/**
 * Has PostgreSQL note each outcome that must be final, and whatever replaces one, in a schema that no restore
 * touches. The function that it gives lists the runs that have had such an outcome, and another.
 */
export async function watchFinality(sandbox: TestSandbox): Promise<() => Promise<string[]>> {
  const mayChange = "('pending', 'queued', 'running', 'lost')";
  await sandbox.sql(`
    create schema watch;
    create table watch.outcomes (jid text collate "C", minion text collate "C", outcome text, primary key (jid, minion, outcome));
    create function watch.note() returns trigger language plpgsql as $$ begin
      insert into watch.outcomes values (new.jid, new.minion, new.outcome) on conflict do nothing;
      return null;
    end $$;
    create trigger note_new after insert on brine_private.runs for each row
      when (new.outcome not in ${mayChange}) execute function watch.note();
    create trigger note_change after update on brine_private.runs for each row
      when (new.outcome not in ${mayChange} or old.outcome not in ${mayChange}) execute function watch.note()`);
  return async () => {
    const changed = await sandbox.sql(
      `select jid, minion, noted.outcome as earlier, present.outcome
       from watch.outcomes as noted left join brine.outcomes as present using (jid, minion)
       where noted.outcome is distinct from present.outcome`,
    );
    return changed.map(
      ({ jid, minion, earlier, outcome }) => `${jid} on ${minion}: was ${earlier}, and is ${outcome}`,
    );
  };
}
