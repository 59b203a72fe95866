import { Socket } from "node:net";
import { CompiledQuery, Kysely, PostgresDialect } from "kysely";
import pg from "pg";
import { type Database, messageOf, withinTime } from "./database.ts";
import { leadThrough } from "./lead.ts";
import { type Servers, serversIn } from "./postgres-url.ts";

const CONNECT_MS = 5000;
const ANSWER_MS = 15_000;
const GOODBYE_MS = 200;
const FROZEN_AFTER_MS = 30_000;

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

// A broken connection fails its next query, which is where it is dealt with.
const ignore = (): void => undefined;

/** A session on the first server that fits, and the URL that reached it. */
async function findServer({ hosts, fitness }: Servers, options: pg.ClientConfig) {
  const problems = new Set<string>();
  for (const { name, urls } of hosts) {
    for (const connectionString of urls) {
      const session = new pg.Client({ ...options, connectionString }).on("error", ignore);
      let problem = "it doesn't fit target_session_attrs";
      try {
        await session.connect();
        const { rows } = await withinTime(
          session.query<{ fits: boolean }>(`select ${fitness} as fits`),
          CONNECT_MS,
        );
        if (rows[0]?.fits) return { session, connectionString };
      } catch (error) {
        problem = messageOf(error);
      }
      session.end().catch(ignore);
      if (urls.length === 1 || !problem.includes("does not support SSL"))
        problems.add(hosts.length > 1 ? `${name}: ${problem}` : problem);
      // A server that is silent one way is silent the other.
      if (/timeout|no answer/.test(problem)) break;
    }
  }
  throw new Error([...problems].join("; "));
}

/** It connects on first use, and stays with that server. To follow a failover, open it again. */
export async function openPostgres(url: string, frozenAfterMs = FROZEN_AFTER_MS): Promise<Database> {
  const servers = serversIn(url);
  const sockets = new Set<Socket>();
  let isClosed = false;
  const options = {
    fallback_application_name: "brine-jobcache",
    connectionTimeoutMillis: CONNECT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    // Holding the sockets is the only way to end a query on a server that has stopped answering.
    stream: () => {
      const socket = new Socket().once("close", () => sockets.delete(socket));
      sockets.add(socket);
      if (isClosed) queueMicrotask(() => socket.destroy());
      return socket;
    },
  };
  let endSessions: (() => Promise<unknown>) | undefined;
  async function connect() {
    const { session, connectionString } = await findServer(servers, options);
    const pool = new pg.Pool({ ...options, connectionString, max: 8 });
    pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
    endSessions = () => Promise.all([session.end(), pool.end()]);
    return { pool, lead: leadThrough(session, frozenAfterMs) };
  }
  let connecting: ReturnType<typeof connect> | undefined;
  const connected = () => (connecting ??= connect());
  const pool = async (): Promise<pg.Pool> => (await connected()).pool;
  const onCreateConnection = async (connection: { executeQuery(query: CompiledQuery): unknown }) => {
    await connection.executeQuery(CompiledQuery.raw(SESSION_SETTINGS));
  };
  return {
    db: new Kysely({ dialect: new PostgresDialect({ pool, onCreateConnection }) }),
    lead: async () => withinTime((await connected()).lead(), ANSWER_MS),
    async close() {
      isClosed = true;
      if (endSessions) await withinTime(endSessions(), GOODBYE_MS).catch(ignore);
      for (const socket of sockets) socket.destroy();
    },
  };
}
