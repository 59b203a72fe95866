import { join } from "node:path";
import {
  type ArgumentsOf,
  type ExecutionContext,
  ExecutionError,
  INVALID,
  NotThereError,
  parameter,
  text,
} from "../../execution/index.ts";
import { findProgram, optionalText, settingsOf, tryProgram } from "../programs/index.ts";
import { toolFailure } from "../system/index.ts";

const MAX_NAME_BYTES = 63;
const CONNECT_SECONDS = "30";
const CONNECTION_FAILED = 2;

/** The server would cut a longer name short, and so act on another object. */
export const sqlName = parameter(`a name of 1 to ${MAX_NAME_BYTES} bytes`, (value) => {
  const name = text.convert(value);
  return name === INVALID || name === "" || Buffer.byteLength(name) > MAX_NAME_BYTES ? INVALID : name;
});

export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** It reads the same whatever `standard_conforming_strings` is. */
export function literal(value: string): string {
  return `E'${value.replace(/['\\]/g, "$&$&")}'`;
}

/** ` KEYWORD value`, or nothing when there is no value. */
export function clause(keyword: string, value: string | undefined, quote = identifier): string {
  return value === undefined ? "" : ` ${keyword} ${quote(value)}`;
}

export interface Connection {
  readonly user?: string;
  readonly host?: string;
  readonly port?: string;
  readonly maintenance_db?: string;
  readonly password?: string;
  /** The system user who runs psql. */
  readonly runas?: string;
}

/** How states name a connection. Their `user` is the system user. */
export const stateConnectionParams = {
  user: optionalText,
  db_user: optionalText,
  db_password: optionalText,
  db_host: optionalText,
  db_port: optionalText,
};

export function connectionOf(
  named: ArgumentsOf<typeof stateConnectionParams> & { maintenance_db?: string; dbname?: string },
): Connection {
  const { user: runas, db_user: user, db_password: password, db_host: host, db_port: port } = named;
  return { runas, user, password, host, port, maintenance_db: named.dbname ?? named.maintenance_db };
}

export type Row = Record<string, string>;

export function findPostgresProgram(
  name: string,
  folder: string | undefined,
  further: string[] = [],
): string {
  const software = "PostgreSQL, or set postgres.bins_dir";
  return findProgram([name, ...(folder ? [join(folder, name)] : []), ...further], software);
}

/** Talks to a server through psql. SQL goes on its standard input, and the password in its environment. */
export class Psql {
  readonly #context: ExecutionContext;
  readonly #connection: Connection;
  #settings: ReturnType<typeof settingsOf> | undefined;

  constructor(context: ExecutionContext, connection: Connection) {
    this.#context = context;
    this.#connection = connection;
  }

  inDatabase(maintenance_db: string): Psql {
    return new Psql(this.#context, { ...this.#connection, maintenance_db });
  }

  /** Runs each in turn, and stops at the first error. */
  async execute(...statements: string[]): Promise<true> {
    await this.#send(statements);
    return true;
  }

  /** All of them take effect, or none. */
  transaction(statements: readonly string[]): Promise<true> {
    return this.execute("BEGIN", ...statements, "COMMIT");
  }

  /** Each value is the server's text for it, and a null is empty. */
  async rows(query: string, write = false): Promise<Row[]> {
    const copy = `COPY (${query}\n) TO STDOUT WITH CSV HEADER`;
    const [header = [], ...records] = parseCsv(
      await this.#send(write ? ["BEGIN READ WRITE", copy, "COMMIT"] : [copy]),
    );
    return records.map((record) => Object.fromEntries(header.map((key, at) => [key, record[at] ?? ""])));
  }

  async value(expression: string): Promise<string> {
    return (await this.rows(`SELECT ${expression} AS value`))[0]?.value ?? "";
  }

  async #send(statements: readonly string[]): Promise<string> {
    if (statements.some((sql) => sql.includes("\0")))
      throw new ExecutionError("PostgreSQL's text can't hold a NUL character.");
    this.#settings ??= settingsOf(this.#context, "postgres.");
    const setting = await this.#settings;
    const given = this.#connection;
    const host = given.host ?? setting("host");
    const env = {
      PATH: process.env.PATH,
      PGHOST: host,
      PGPORT: given.port ?? setting("port"),
      PGUSER: given.user ?? setting("user"),
      PGPASSWORD: given.password ?? setting("pass"),
      PGDATABASE: given.maintenance_db ?? setting("maintenance_db") ?? "postgres",
      PGCLIENTENCODING: "UTF8",
      PGCONNECT_TIMEOUT: CONNECT_SECONDS,
      PGDATESTYLE: "ISO,MDY",
    };
    const psql = findPostgresProgram("psql", setting("bins_dir"));
    const timeoutSeconds = Number(setting("timeout")) || undefined;
    const result = await tryProgram(this.#context, {
      argv: [psql, "--no-psqlrc", "--no-password", "--quiet", "--set=ON_ERROR_STOP=1"],
      // \gexec hands the text to the server as it is, so psql reads no command or variable in it.
      stdin: statements.map((sql) => `SELECT ${literal(sql)} \\gexec\n`).join(""),
      cwd: "/",
      cleanEnv: true,
      env: Object.fromEntries(Object.entries(env).flatMap(([key, value]) => (value ? [[key, value]] : []))),
      runas: given.runas ?? (host === undefined || host.startsWith("/") ? "postgres" : undefined),
      timeoutSeconds,
    });
    if (result.timedOut) throw new ExecutionError(`psql ran past postgres.timeout, ${timeoutSeconds} s.`);
    if (result.retcode === 0) return result.stdout;
    // The quoted statement may hold a password.
    const stderr = result.stderr.replace(/^LINE \d+:.*\n.*\n?/gm, "");
    const failure = toolFailure("psql", { ...result, stderr });
    const isRefusal = /authentication failed|no password supplied|pg_hba/.test(stderr);
    throw result.retcode === CONNECTION_FAILED && !isRefusal ? new NotThereError(failure.message) : failure;
  }
}

function parseCsv(csv: string): string[][] {
  const records: string[][] = [];
  let record: string[] = [];
  for (const [, quoted, bare = "", end] of csv.matchAll(/(?:"([^"]*(?:""[^"]*)*)"|([^",\n]*))([,\n])/gy)) {
    record.push(quoted?.replaceAll('""', '"') ?? bare);
    if (end === ",") continue;
    records.push(record);
    record = [];
  }
  return records;
}
