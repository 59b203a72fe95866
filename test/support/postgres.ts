import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { freePort } from "../../infra/sandbox/layout.ts";
import { findPostgres, PrivatePostgres } from "../../infra/sandbox/postgres.ts";
import { until } from "./commands.ts";

/** Runs one query on a connection of its own. Times come back as text, so that microseconds survive. */
export async function query<Row = Record<string, unknown>>(
  url: string,
  text: string,
  values: unknown[] = [],
): Promise<Row[]> {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.TIMESTAMPTZ, String);
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const client = new pg.Client({ connectionString: url, types });
  client.on("error", () => undefined);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** Every row of every view but the cursor's, in a fixed order. */
export async function viewContents(url: string): Promise<Record<string, string[]>> {
  const views = await query<{ name: string }>(
    url,
    "select viewname as name from pg_views where schemaname = 'brine' and viewname <> 'projection'",
  );
  const each = views.map(({ name }) => `array(select t::text from brine.${name} as t order by 1) as ${name}`);
  const [contents = {}] = await query<Record<string, string[]>>(url, `select ${each.join(", ")}`);
  return contents;
}

export function withLogin(url: string, user: string, password: string): string {
  return Object.assign(new URL(url), { username: user, password }).href;
}

/** A real PostgreSQL in a scratch folder. */
export class TestPostgres {
  readonly #folder: string;
  readonly #cluster: PrivatePostgres;
  #server: ChildProcess | undefined;
  #databases = 0;

  private constructor(folder: string, cluster: PrivatePostgres) {
    this.#folder = folder;
    this.#cluster = cluster;
  }

  static async create(): Promise<TestPostgres> {
    const programs = findPostgres();
    if (!programs) throw new Error("These tests need a PostgreSQL server. Install the package postgresql.");
    const folder = mkdtempSync(join(tmpdir(), "brine-postgres-"));
    const postgres = new TestPostgres(folder, new PrivatePostgres(programs, folder, await freePort()));
    await postgres.#cluster.initialise();
    await postgres.start();
    return postgres;
  }

  /** A superuser's. */
  get url(): string {
    return this.#cluster.url;
  }

  /** Gives the URL of a new, empty database. */
  async createDatabase(options = ""): Promise<string> {
    const name = `test${++this.#databases}`;
    await query(this.url, `create database ${name} ${options}`);
    return Object.assign(new URL(this.url), { pathname: name }).href;
  }

  async start(): Promise<void> {
    const [program = "", ...args] = this.#cluster.argv;
    const server = spawn(program, args, { cwd: "/", stdio: "ignore" });
    this.#server = server;
    await until(() => server.exitCode !== null || this.#cluster.isReady());
    if (server.exitCode !== null) throw new Error(`PostgreSQL ended with code ${server.exitCode}.`);
  }

  /** SIGQUIT is a crash, from which the next start recovers. */
  async stop(signal: "SIGINT" | "SIGQUIT" = "SIGINT"): Promise<void> {
    const server = this.#server;
    this.#server = undefined;
    if (server?.kill(signal)) await once(server, "exit");
  }

  async remove(): Promise<void> {
    await this.stop("SIGQUIT");
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
