import { Socket } from "node:net";
import { CompiledQuery, Kysely, PostgresDialect } from "kysely";
import pg from "pg";
import { type Database, withinTime } from "./database.ts";

/** The advisory lock that the projecting jobcache holds: "brine" in ASCII. */
export const LEAD_LOCK = 0x62_72_69_6e_65;
const CONNECT_MS = 5000;
const ANSWER_MS = 15_000;
const GOODBYE_MS = 200;

/**
 * The time limits free the locks of a jobcache that is frozen or cut off. Each setting is made only where
 * the server has it.
 */
const SESSION_SETTINGS = `
  select set_config(name, value, false)
  from pg_settings
  join (values
    ('idle_session_timeout', '30s'), ('idle_in_transaction_session_timeout', '60s'),
    ('default_transaction_isolation', 'read committed'), ('default_toast_compression', 'lz4'), ('jit', 'off')
  ) as wanted (name, value) using (name)
  where enumvals is null or value = any (enumvals)`;

export async function openPostgres(url: string): Promise<Database> {
  const sockets = new Set<Socket>();
  const pool = new pg.Pool({
    connectionString: url,
    fallback_application_name: "brine-jobcache",
    max: 8,
    connectionTimeoutMillis: CONNECT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    // Holding the sockets is the only way to end a query on a server that has stopped answering.
    stream: () => {
      const socket = new Socket().once("close", () => sockets.delete(socket));
      sockets.add(socket);
      return socket;
    },
  });
  // A broken connection fails its next query, which is where it is dealt with.
  const ignore = (): void => undefined;
  pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
  let leadSession: pg.PoolClient | undefined;
  let leading = false;

  async function lead(): Promise<boolean> {
    if (!leadSession) {
      leadSession = await pool.connect();
      await leadSession.query(SESSION_SETTINGS);
    }
    const { rows } = await leadSession.query<{ held: boolean }>(
      `select ${leading ? "true" : `pg_try_advisory_lock(${LEAD_LOCK})`} as held`,
    );
    leading = rows[0]?.held === true;
    return leading;
  }

  const onCreateConnection = async (connection: { executeQuery(query: CompiledQuery): unknown }) => {
    await connection.executeQuery(CompiledQuery.raw(SESSION_SETTINGS));
  };
  return {
    db: new Kysely({ dialect: new PostgresDialect({ pool, onCreateConnection }) }),
    lead: () => withinTime(lead(), ANSWER_MS),
    async close() {
      leadSession?.release(true);
      await withinTime(pool.end(), GOODBYE_MS).catch(ignore);
      for (const socket of sockets) socket.destroy();
    },
  };
}
