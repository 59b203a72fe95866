import { sql } from "kysely";
import { type BusConnection, LogError, NO_SUCH_STREAM, type Route, route } from "../../../libs/bus/index.ts";
import { pause, systemClock } from "../../../libs/platform/index.ts";
import {
  askJobcacheStatus,
  type Lag,
  listActiveJobs,
  listAudit,
  listHighstates,
  listJobs,
  listPresence,
  listReactions,
  lookUpJob,
  RequestError,
  readOutputs,
  readProgress,
  type View,
} from "../../../libs/protocol/index.ts";
import { readCursor } from "../database/cursor.ts";
import { type Db, sqlStateOf, withinTime } from "../database/database.ts";
import { databaseDown } from "../database/open.ts";
import type { Progress } from "../projection/progress.ts";
import type { Projector } from "../projector.ts";
import { findAudit } from "./audit.ts";
import { findHighstates, findPresence } from "./hosts.ts";
import { findActiveJobs, findJobs } from "./list.ts";
import { findJob } from "./look-up.ts";
import { findOutputs, findProgress } from "./progress.ts";
import { findReactions } from "./reactions.ts";

/** These add up to less than an asker waits, so that it hears the cause. */
const RETRY_MS = 250;
const DATABASE_WAIT_MS = 1000;
const PROJECTION_WAIT_MS = 3000;
const QUERY_MS = 10_000;
const QUERY_CANCELLED = "57014";

export function historyRoutes(connection: BusConnection, projector: Projector): Route[] {
  async function answer<Reply>(
    query: (db: Db) => Promise<Reply>,
    awaitsLarge = false,
    isRetry = false,
  ): Promise<Reply & { lag?: Lag }> {
    const askedAt = performance.now();
    await waitForDatabase(projector);
    const lag = await projector.progress.lagAfter(connection, PROJECTION_WAIT_MS, awaitsLarge);
    const { db } = projector;
    if (!db) throw databaseDown(projector.problem);
    try {
      const reply = await withinTime(inSnapshot(db, projector.progress, query), QUERY_MS);
      if (reply) return { ...reply, lag };
    } catch (error) {
      if (error instanceof RequestError) throw error;
      if (sqlStateOf(error) === QUERY_CANCELLED)
        throw new RequestError("refused", "The query took too long. Narrow it, with start_time for example.");
      if (isRetry || performance.now() - askedAt > RETRY_MS) throw databaseDown(projector.describe(error));
      // The connection may be left over from before a quick restart.
      await pause(systemClock, RETRY_MS);
      return answer(query, awaitsLarge, true);
    }
    return answer(query, awaitsLarge, isRetry);
  }
  return [
    route(lookUpJob, (request) => answer(inView(findJob, request), request.returns)),
    route(listJobs, (request) => answer(inView(findJobs, request))),
    route(listActiveJobs, (request) => answer(inView(findActiveJobs, request))),
    route(listAudit, (request) => answer(inView(findAudit, request))),
    route(listReactions, (request) => answer(inView(findReactions, request))),
    route(readProgress, (request) => answer(inView(findProgress, request))),
    route(readOutputs, (request) => answer(inView(findOutputs, request))),
    route(listHighstates, (request) => answer(inView(findHighstates, request))),
    route(listPresence, (request) => answer(inView(findPresence, request))),
    route(askJobcacheStatus, async () => {
      const status = await projector.status();
      // Before the master has made the log there is nothing to lag behind.
      const lag = await projector.progress.lagAfter(connection, 0).catch((error: unknown) => {
        if (error instanceof LogError && error.errorCode === NO_SUCH_STREAM) return undefined;
        throw error;
      });
      return { ...projector.progress.setAside, ...status, ready: status.databaseUp, pid: process.pid, lag };
    }),
  ];
}

/** For a query that applies its request's `view`. The master passes on no other reply to a user. */
function inView<Request extends { view?: View | undefined }, Reply>(
  query: (db: Db, request: Request) => Promise<Reply>,
  request: Request,
): (db: Db) => Promise<Reply> {
  return async (db) => ({ ...(await query(db, request)), ...(request.view && { isFiltered: true }) });
}

/** A database that has just come back is not reported as down. */
async function waitForDatabase(projector: Projector): Promise<void> {
  const giveUpAt = performance.now() + DATABASE_WAIT_MS;
  while (!projector.db) {
    if (performance.now() > giveUpAt) throw databaseDown(projector.problem);
    await pause(systemClock, 25);
  }
}

/**
 * A job's row, runs and returns are read as of one moment, which `asOf` names.
 * A database that turns out to have been restored gives nothing.
 */
function inSnapshot<Reply>(
  db: Db,
  progress: Progress,
  query: (db: Db) => Promise<Reply>,
): Promise<(Reply & { asOf: number }) | undefined> {
  return db
    .transaction()
    .setIsolationLevel("repeatable read")
    .execute(async (tx) => {
      await sql`set local statement_timeout = ${sql.lit(QUERY_MS - 1000)}`.execute(tx);
      if (!(await progress.verify(() => readCursor(tx)))) return undefined;
      return { ...(await query(tx)), asOf: (await readCursor(tx)).sequence };
    });
}
