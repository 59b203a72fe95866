import { randomInt } from "node:crypto";
import type pg from "pg";

/**
 * Any role may take any advisory lock, so a lock alone proves nothing. A jobcache leads while it holds a claim,
 * a lock whose key nobody could foresee, and no other session with a jobcache's privileges holds one.
 * Two that claim at once each see the other, and both let go.
 */

/** The first half of a claim's key: "brin" in ASCII. */
const CLAIMS = 0x62_72_69_6e;
/** A jobcache of Brine 0.1.0 may lead by this lock alone, so it counts as a claim, and is held when it is free. */
export const PLAIN_LOCK = 0x62_72_69_6e_65;

/** A row for each other session that claims the lead, and has the privilege to. */
export const OTHER_CLAIMANTS = `
  select from pg_locks join pg_stat_activity using (pid)
  where locktype = 'advisory' and granted and database = datid and datname = current_database()
    and pid <> pg_backend_pid()
    and (classid = ${CLAIMS} or (classid::bigint << 32) + objid::bigint = ${PLAIN_LOCK})
    and (usename = session_user or has_database_privilege(usesysid, datid, 'create'))`;

/**
 * Gives the function that takes or confirms the lead. Between its calls the session idles in an empty
 * transaction, since every version of PostgreSQL can end such a one, and so free a frozen jobcache's claim.
 */
export function leadThrough(session: pg.Client, frozenAfterMs: number): () => Promise<boolean> {
  const claim = `select pg_try_advisory_lock(${CLAIMS}, ${randomInt(2 ** 31)}) as held, pg_try_advisory_lock(${PLAIN_LOCK})`;
  const isAlone = async (): Promise<boolean> => (await session.query(OTHER_CLAIMANTS)).rows.length === 0;
  let isIdling = false;
  return async () => {
    if (isIdling) await session.query("commit");
    const leads =
      (await isAlone()) && (await session.query<{ held: boolean }>(claim)).rows[0]?.held && (await isAlone());
    if (!leads) await session.query("select pg_advisory_unlock_all()");
    await session.query(`begin; set local idle_in_transaction_session_timeout = ${frozenAfterMs}`);
    isIdling = true;
    return leads === true;
  };
}
