import { sql } from "kysely";
import { type Db, rowsOf } from "../../services/jobcache/database/database.ts";

/** How many pages of the history's tables and indexes the work touches. Unlike its time, load doesn't change that. */
export function pagesTouched(db: Db, work: (tx: Db) => Promise<unknown>): Promise<number> {
  return db.transaction().execute(async (tx) => {
    // A worker's pages would be counted for its own session.
    await sql`set local max_parallel_workers_per_gather = 0`.execute(tx);
    const soFar = sql<{ pages: number }>`select sum(pg_stat_get_xact_blocks_fetched(oid))::float8 as pages
      from pg_class where relnamespace = 'brine_private'::regnamespace`;
    const [before] = await rowsOf(tx, soFar);
    await work(tx);
    const [after] = await rowsOf(tx, soFar);
    return Number(after?.pages) - Number(before?.pages);
  });
}
