import {
  type ArgumentsOf,
  ExecutionError,
  flag,
  INVALID,
  listOf,
  NotThereError,
  optional,
  parameter,
  text,
  withDefault,
} from "../../execution/index.ts";
import { isTruthy, pythonStr } from "../../python/index.ts";
import { mergedMapping, offByDefault } from "../programs/index.ts";
import { type Account, accountSql, findAccount, hostParam } from "./accounts.ts";
import { identifier, literal, type Mysql, type Row } from "./client.ts";

const ALL = "ALL PRIVILEGES";
const GRANT_OPTION = "GRANT OPTION";
const QUOTED = "`(?:[^`]|``)*`";

/** The server takes the first of each pair, and may show the second. */
const SYNONYMS: Record<string, string> = {
  ALL,
  "REPLICATION CLIENT": "BINLOG MONITOR",
  "REPLICATION REPLICA": "REPLICATION SLAVE",
  "REPLICA MONITOR": "SLAVE MONITOR",
};

interface Privilege {
  readonly name: string;
  readonly column?: string;
}

const unquote = (name: string) => (/^`.*`$/s.test(name) ? name.slice(1, -1).replaceAll("``", "`") : name);
const canonical = ({ name }: Privilege) => SYNONYMS[name] ?? name;
const isAll = (privilege: Privilege) => canonical(privilege) === ALL;

/** Reads `SELECT (a, b), INSERT`. Only words and quoted columns go from here into SQL. */
function parsePrivileges(list: string): Privilege[] | undefined {
  const items = [...list.matchAll(/\s*([a-z][\w ]*)(?:\(([^()]+)\))?\s*(?:,|$)/giy)];
  if (items.length === 0 || items.map(([all]) => all).join("") !== list) return undefined;
  const privileges = items.flatMap(([, words = "", columns]): Privilege[] => {
    const name = words.trim().toUpperCase().replace(/ +/g, " ");
    return columns?.split(",").map((column) => ({ name, column: unquote(column.trim()) })) ?? [{ name }];
  });
  return privileges.some(({ name }) => / (ON|TO)\b/.test(name)) ? undefined : privileges;
}

function privilegesSql(privileges: readonly Privilege[]): string {
  return privileges.map(({ name, column }) => (column ? `${name} (${identifier(column)})` : name)).join(", ");
}

const privilegeList = parameter("privileges, such as 'SELECT, INSERT'", (value) => {
  const words = listOf(text).convert(value);
  if (words === INVALID) return INVALID;
  const privileges = parsePrivileges(words.join(",").trim());
  return privileges ? { privileges, shown: words.join(",") } : INVALID;
});

const level = parameter("a database and a table, such as shop.* or *.*", (value) => {
  const [shown, database, table] =
    new RegExp(`^(.+?)\\.(${QUOTED}|[^.\`]+)$`, "s").exec(pythonStr(value)) ?? [];
  return shown && database && table ? { shown, database: unquote(database), table: unquote(table) } : INVALID;
});

const TLS_COLUMNS = { CIPHER: "ssl_cipher", ISSUER: "x509_issuer", SUBJECT: "x509_subject" };

interface TlsRule {
  readonly sql: string;
  readonly columns: [string, string][];
}

/** Each kind of rule includes the weaker ones, so the strongest that is asked for counts. */
const tlsRule = parameter<TlsRule | undefined>("a list of SSL, X509, CIPHER, ISSUER and SUBJECT", (value) => {
  const given = mergedMapping.convert(isTruthy(value) ? value : []);
  if (given === INVALID) return INVALID;
  const options = new Map([...given].map(([key, item]) => [pythonStr(key).trim().toUpperCase(), item]));
  if ([...options.keys()].some((key) => !/^(SSL|X509|CIPHER|ISSUER|SUBJECT)$/.test(key))) return INVALID;
  const named = Object.entries(TLS_COLUMNS).flatMap(([key, column]) =>
    options.has(key) ? { key, column, wanted: pythonStr(options.get(key) ?? "") } : [],
  );
  if (named.length > 0) {
    const sql = named.map(({ key, wanted }) => `${key} ${literal(wanted)}`).join(" AND ");
    return { sql, columns: named.map(({ column, wanted }) => [column, wanted]) };
  }
  if (isTruthy(options.get("X509"))) return { sql: "X509", columns: [["ssl_type", "X509"]] };
  return isTruthy(options.get("SSL")) ? { sql: "SSL", columns: [["ssl_type", "ANY"]] } : undefined;
});

export const grantParams = {
  grant: privilegeList,
  database: level,
  user: text,
  host: hostParam,
  grant_option: offByDefault,
  escape: withDefault(flag, true),
};
export const tlsParam = optional(tlsRule);

export type GrantRequest = ArgumentsOf<typeof grantParams> & { ssl_option?: TlsRule; revoke_first?: boolean };

/** An account's grants, without the hashes that MariaDB shows in them. */
export async function showGrants(mysql: Mysql, account: Account): Promise<string[]> {
  const lines = await mysql.column(`SHOW GRANTS FOR ${accountSql(account)}`);
  return lines.map((line) => line.replace(/ IDENTIFIED (?:BY|VIA) .*?(?= REQUIRE | WITH |$)/s, ""));
}

interface Held {
  /** The database and table, as the server writes them. */
  readonly on: string;
  readonly privileges: Privilege[];
}

const GRANT_LINE = new RegExp(`^GRANT (.+?) ON ((\\*|${QUOTED})\\.(\\*|${QUOTED})) TO `, "s");

/** As in Salt, a grant counts whether or not the wildcards in its database's name are escaped. */
async function heldAt(mysql: Mysql, request: GrantRequest): Promise<Held[]> {
  const bare = (name: string) => name.replace(/\\(?=[_%])/g, "");
  return (await showGrants(mysql, request)).flatMap((line) => {
    const [, list = "", on = "", database = "", table = ""] = GRANT_LINE.exec(line) ?? [];
    if (bare(unquote(database)) !== bare(request.database.database)) return [];
    if (unquote(table) !== request.database.table) return [];
    const privileges = (parsePrivileges(list) ?? []).filter(({ name }) => name !== "USAGE");
    return {
      on,
      privileges: / WITH GRANT OPTION\b/.test(line) ? [...privileges, { name: GRANT_OPTION }] : privileges,
    };
  });
}

function covers(held: Privilege, wanted: Privilege): boolean {
  if (isAll(held)) return wanted.name !== GRANT_OPTION;
  const isSameColumn =
    held.column === undefined || held.column.toLowerCase() === wanted.column?.toLowerCase();
  return canonical(held) === canonical(wanted) && isSameColumn;
}

function privilegesOf({ grant, grant_option }: GrantRequest): Privilege[] {
  return [...grant.privileges, ...(grant_option ? [{ name: GRANT_OPTION }] : [])].filter(
    ({ name }) => name !== "USAGE",
  );
}

/** MySQL 8 shows a global ALL as each of its privileges. */
async function spelledOut(mysql: Mysql, wanted: Privilege[]): Promise<Privilege[]> {
  const names = (await mysql.column("SHOW PRIVILEGES")).map((name) => name.toUpperCase());
  const all = names
    .filter((name) => !["USAGE", "PROXY", GRANT_OPTION].includes(name))
    .map((name) => ({ name }));
  return wanted.flatMap((privilege) => (isAll(privilege) ? all : privilege));
}

function levelSql({ database: { database, table }, escape: isEscaped }: GrantRequest): string {
  if (database === "*" && table !== "*")
    throw new ExecutionError("A grant on every database must be on *.*.");
  // Only in a grant on a whole database is an underscore a wildcard.
  const pattern = isEscaped && table === "*" ? database.replace(/(?<!\\)_/g, "\\_") : database;
  return [pattern, table].map((name) => (name === "*" ? name : identifier(name))).join(".");
}

/** ALL may not stand in a list, so the grant option has a statement of its own. */
function revocations(request: GrantRequest, on: string, privileges: readonly Privilege[]): string[] {
  const isOption = ({ name }: Privilege) => name === GRANT_OPTION;
  return [privileges.filter((each) => !isOption(each)), privileges.filter(isOption)]
    .filter((list) => list.length > 0)
    .map((list) => `REVOKE ${privilegesSql(list)} ON ${on} FROM ${accountSql(request)}`);
}

/** The statements that would give the account what it lacks. */
export async function grantStatements(mysql: Mysql, request: GrantRequest): Promise<string[]> {
  const account: Row | undefined = await findAccount(mysql, request);
  if (!account) throw new NotThereError(`The user ${request.user}@${request.host} does not exist.`);
  const held = await heldAt(mysql, request);
  const isHeld = (wanted: Privilege) =>
    held.some(({ privileges }) => privileges.some((each) => covers(each, wanted)));
  const wanted = privilegesOf(request);
  const mayBeSpelledOut = request.database.database === "*" && wanted.some(isAll);
  const statements: string[] = [];
  if (!wanted.every(isHeld) && !(mayBeSpelledOut && (await spelledOut(mysql, wanted)).every(isHeld))) {
    if (request.revoke_first)
      statements.push(...held.flatMap(({ on, privileges }) => revocations(request, on, privileges)));
    const option = request.grant_option ? " WITH GRANT OPTION" : "";
    statements.push(
      `GRANT ${privilegesSql(request.grant.privileges)} ON ${levelSql(request)} TO ${accountSql(request)}${option}`,
    );
  }
  const tls = request.ssl_option;
  if (tls?.columns.some(([column, value]) => account.get(column) !== value))
    statements.push(`ALTER USER ${accountSql(request)} REQUIRE ${tls.sql}`);
  return statements;
}

/** The statements that would take away whichever of the privileges the account holds. */
export async function revokeStatements(mysql: Mysql, request: GrantRequest): Promise<string[]> {
  if (!(await findAccount(mysql, request))) return [];
  return (await heldAt(mysql, request)).flatMap(({ on, privileges }) => {
    const overlaps = (unwanted: Privilege) =>
      privileges.some((held) => covers(held, unwanted) || covers(unwanted, held));
    return revocations(request, on, privilegesOf(request).filter(overlaps));
  });
}
