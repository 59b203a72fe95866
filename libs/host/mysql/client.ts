import { join } from "node:path";
import {
  type ArgumentsOf,
  type ExecutionContext,
  ExecutionError,
  NotThereError,
} from "../../execution/index.ts";
import { probe } from "../files/index.ts";
import { findProgram, optionalText, settingsOf, withPrivateFiles } from "../programs/index.ts";
import { toolFailure } from "../system/index.ts";

export const connectionParams = {
  connection_host: optionalText,
  connection_port: optionalText,
  connection_user: optionalText,
  connection_pass: optionalText,
  connection_db: optionalText,
  connection_unix_socket: optionalText,
  connection_default_file: optionalText,
  /** Text always travels as UTF-8, which the server converts to each column's character set. */
  connection_charset: optionalText,
};

/** Salt's states take any argument, and act on these two besides the others. */
export const argumentRules = {
  strict: false,
  lacks: { connection_default_group: null, connection_conv: null },
};

export type Connection = Partial<ArgumentsOf<typeof connectionParams>>;

/** A row by column, in the server's order. */
export type Row = Map<string, string | null>;

/** No server answers, or it lacks the database. */
const NOT_THERE = new Set(["2002", "2003", "1049"]);
const ENTITIES: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"' };

/** Gives backslashes and backticks the meaning that `literal` and the reading of grants count on. */
const PLAIN_SQL = "SET SESSION sql_mode = 'NO_ENGINE_SUBSTITUTION', sql_quote_show_create = 1";

export class AccessDeniedError extends ExecutionError {
  override name = "AccessDeniedError";
}

export function identifier(name: string): string {
  return `\`${name.replaceAll("`", "``")}\``;
}

export function literal(value: string): string {
  return `'${value.replace(/['\\]/g, "$&$&")}'`;
}

/** Talks to MySQL or MariaDB through its client. SQL goes on standard input, and the login in a private file. */
export class Mysql {
  readonly #context: ExecutionContext;
  readonly #connection: Connection;

  constructor(context: ExecutionContext, connection: Connection) {
    this.#context = context;
    this.#connection = connection;
  }

  with(connection: Connection): Mysql {
    return new Mysql(this.#context, { ...this.#connection, ...connection });
  }

  async rows(query: string): Promise<Row[]> {
    return (await this.script(`${PLAIN_SQL};\n${query};\n`))[0] ?? [];
  }

  /** The first column of each row. */
  async column(query: string): Promise<string[]> {
    return (await this.rows(query)).map((row) => [...row.values()][0] ?? "");
  }

  async execute(...statements: string[]): Promise<true> {
    await this.rows(statements.join(";\n"));
    return true;
  }

  /** Runs SQL as it is, up to the first error, and gives the rows of each statement that has any to give. */
  async script(sql: string | Uint8Array): Promise<Row[][]> {
    const client = findProgram(["mariadb", "mysql"], "the client of MariaDB or MySQL");
    const files = new Map([["my.cnf", await this.#optionFile()]]);
    const result = await withPrivateFiles(files, undefined, (folder) =>
      this.#context.run({
        // Binary mode turns off the client's own commands, such as `system`.
        argv: [client, `--defaults-file=${join(folder, "my.cnf")}`, "--batch", "--xml", "--binary-mode"],
        stdin: sql,
      }),
    );
    if (result.retcode === 0) return parseResults(result.stdout);
    // The client repeats the failed statement, and the server quotes a part of it. Either may hold a password.
    const [, code, message = ""] = [...result.stderr.matchAll(/^ERROR (\d+)[^:]*: (.*)/gm)].at(-1) ?? [];
    if (!code) throw toolFailure(client, { ...result, stdout: "" });
    const failure = `MySQL Error ${code}: ${message.replace(/ near '.*(?:IDENTIFIED|PASSWORD).*/i, "")}`;
    if (code === "1045" || code === "1698") throw new AccessDeniedError(failure);
    throw NOT_THERE.has(code) ? new NotThereError(failure) : new ExecutionError(failure);
  }

  async #optionFile(): Promise<string> {
    const given = this.#connection;
    // As in Salt, a file named in the call replaces the minion's settings.
    const setting = given.connection_default_file
      ? () => undefined
      : await settingsOf(this.#context, "mysql.");
    if (setting("default_group"))
      throw new ExecutionError("Brine doesn't support mysql.default_group. Put the login under [client].");
    const file = given.connection_default_file ?? setting("default_file");
    if (file && !(await probe(file))) throw new NotThereError(`The option file ${file} does not exist.`);
    const host = given.connection_host ?? setting("host");
    const socket = given.connection_unix_socket ?? setting("unix_socket");
    const options = {
      host,
      socket,
      port: given.connection_port ?? setting("port"),
      user: given.connection_user ?? setting("user"),
      password: given.connection_pass ?? setting("pass"),
      database: given.connection_db ?? setting("db"),
      "default-character-set": "utf8mb4",
      "connect-timeout": "30",
    };
    const quoted = (value: string) => `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
    const lines = Object.entries(options).flatMap(([key, value]) => (value ? `${key}=${quoted(value)}` : []));
    return [...(file ? [`!include ${file}`] : []), "[client]", ...lines, "skip-force", ""].join("\n");
  }
}

/** The client's XML, unlike its tables, tells a null from the text NULL. */
function parseResults(xml: string): Row[][] {
  const decode = (content: string) => content.replace(/&(\w+);/g, (all, name) => ENTITIES[name] ?? all);
  const parseRow = (row: string): Row =>
    new Map(
      Array.from(row.matchAll(/<field name="([^"]*)"(?:>([^<]*)<| xsi:nil)/g), ([, name = "", value]) => [
        decode(name),
        value === undefined ? null : decode(value),
      ]),
    );
  const [, ...results] = xml.split("<resultset ");
  return results.map((result) => result.split("<row>").slice(1).map(parseRow));
}
