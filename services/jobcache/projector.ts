import type { BusConnection } from "../../libs/bus/index.ts";
import type { MasterConfig } from "../../libs/config/index.ts";
import type { Logger } from "../../libs/logging/index.ts";
import { pause, systemClock } from "../../libs/platform/index.ts";
import { type ProjectionStatus, RequestError } from "../../libs/protocol/index.ts";
import { CursorMovedError, readCursor } from "./database/cursor.ts";
import { type Database, type Db, UnusableDatabaseError, withinTime } from "./database/database.ts";
import { FolderInUseError } from "./database/embedded.ts";
import { describeProblem, openDatabase } from "./database/open.ts";
import { checkSchema, migrate } from "./database/schema.ts";
import { readSetAside } from "./database/set-aside.ts";
import { followLog } from "./projection/follow-log.ts";
import { Progress } from "./projection/progress.ts";
import { storeIn } from "./projection/store.ts";
import { RETENTION_PAUSE_MS, removeSomeExpired, removeSomeOfAudit } from "./retention.ts";

const RETRY_MS = 500;
const VERIFY_WAIT_MS = 250;
const HOUSEKEEPING_MS = 1000;
const TIDY_MS = 3_600_000;

/** `waiting` is for the database. */
export type Role = "starting" | "projecting" | "standby" | "waiting";

/** Keeps hold of the database through its outages and, while it has the lead, projects the log into it. */
export class Projector {
  readonly progress = new Progress();
  role: Role = "starting";
  /** Present while it is projecting. */
  db: Db | undefined;
  /** Why it is not. */
  problem = "it is starting";
  /** The service's link to the bus, while there is one. */
  connection: BusConnection | undefined;
  readonly #config: MasterConfig;
  readonly #log: Logger;

  constructor(config: MasterConfig, log: Logger) {
    this.#config = config;
    this.#log = log;
  }

  /** The master trims behind this, so the cursor is checked against the database's, if that answers soon. */
  async status(): Promise<ProjectionStatus> {
    const { db } = this;
    if (db)
      await withinTime(
        this.progress.verify(() => readCursor(db)),
        VERIFY_WAIT_MS,
      ).catch(() => undefined);
    const { cursor, setAside } = this.progress;
    return { ...cursor, databaseUp: this.db !== undefined, setAside: setAside.setAside };
  }

  describe(error: unknown): string {
    return describeProblem(error, this.#config);
  }

  /** Rejects only for a database that it can never use. */
  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const term = new AbortController();
      const endTerm = (): void => term.abort();
      const ended = new Promise((resolve) => term.signal.addEventListener("abort", resolve));
      signal.addEventListener("abort", endTerm);
      let database: Database | undefined;
      try {
        database = await openDatabase(this.#config);
        await Promise.race([this.#hold(database, term.signal), ended]);
      } catch (error) {
        if (error instanceof UnusableDatabaseError) throw error;
        this.#become(error instanceof FolderInUseError ? "standby" : "waiting", this.describe(error));
      } finally {
        this.db = undefined;
        endTerm();
        signal.removeEventListener("abort", endTerm);
        await database?.close().catch(() => undefined);
      }
      await pause(systemClock, RETRY_MS, signal);
    }
  }

  #become(role: Role, problem: string): void {
    if (role === this.role && problem === this.problem) return;
    this.role = role;
    this.problem = problem;
    if (role === "projecting")
      this.#log.info(this.progress.cursor, "The database is up; projecting the log.");
    else if (role === "standby") this.#log.info(`Standing by: ${problem}.`);
    else
      this.#log.warn(`The database is down: ${problem}. Trying again; the log keeps every event meanwhile.`);
  }

  async #hold(database: Database, signal: AbortSignal): Promise<void> {
    const { db } = database;
    await checkSchema(db);
    while (!signal.aborted && !(await database.lead())) {
      this.#become("standby", "another jobcache is projecting into this database");
      await pause(systemClock, RETRY_MS, signal);
    }
    signal.throwIfAborted();
    const work = async (): Promise<void> => {
      await migrate(db);
      this.progress.cursor = await readCursor(db);
      this.progress.setAside = await readSetAside(db);
      signal.throwIfAborted();
      this.progress.moveTo(0);
      this.db = db;
      this.#become("projecting", "it has just gone away");
      await Promise.race([this.#project(db, signal), this.#keepHouse(database, signal)]);
    };
    await Promise.race([work(), this.#keepLead(database, signal)]);
  }

  /** Also how an idle jobcache learns that the database has gone. */
  async #keepLead(database: Database, signal: AbortSignal): Promise<void> {
    while (!signal.aborted && (await database.lead())) await pause(systemClock, RETRY_MS, signal);
  }

  async #project(db: Db, signal: AbortSignal): Promise<void> {
    let lastProblem: string | undefined;
    while (!signal.aborted) {
      const { connection } = this;
      try {
        if (connection?.isClosed() === false)
          await followLog({ store: storeIn(db), connection }, this.progress, this.#log, signal);
      } catch (error) {
        if (!(error instanceof RequestError || error instanceof CursorMovedError)) throw error;
        if (error.message !== lastProblem && !signal.aborted)
          this.#log.info(`The projection will resume from its stored cursor: ${error.message}`);
        lastProblem = error.message;
      }
      await pause(systemClock, 100, signal);
    }
  }

  async #keepHouse(database: Database, signal: AbortSignal): Promise<void> {
    const { keep_jobs_seconds, keep_audit_seconds } = this.#config.settings;
    const expire = async (remove: typeof removeSomeExpired, keepSeconds: number): Promise<boolean> =>
      keepSeconds > 0 && remove(database.db, Math.max(Date.now() - keepSeconds * 1000, 0));
    let tidiedAt = performance.now();
    while (!signal.aborted) {
      const removed = [
        await expire(removeSomeExpired, keep_jobs_seconds),
        await expire(removeSomeOfAudit, keep_audit_seconds),
      ].includes(true);
      this.progress.setAside = await readSetAside(database.db);
      if (performance.now() - tidiedAt > TIDY_MS) {
        await database.tidy?.();
        tidiedAt = performance.now();
      }
      await pause(systemClock, removed ? RETENTION_PAUSE_MS : HOUSEKEEPING_MS, signal);
    }
  }
}
