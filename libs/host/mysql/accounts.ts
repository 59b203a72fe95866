import { createHash } from "node:crypto";
import { type ArgumentsOf, ExecutionError, text, withDefault } from "../../execution/index.ts";
import { matching } from "../files/index.ts";
import { offByDefault, optionalText } from "../programs/index.ts";
import { AccessDeniedError, literal, type Mysql, type Row } from "./client.ts";

export const NATIVE_PLUGIN = "mysql_native_password";

export const hostParam = withDefault(text, "localhost");

export const credentialParams = {
  password: optionalText,
  password_hash: optionalText,
  allow_passwordless: offByDefault,
  unix_socket: offByDefault,
  /** Brine finds the column by itself. */
  password_column: optionalText,
  auth_plugin: withDefault(matching("the name of a plugin", /^\w+$/), NATIVE_PLUGIN),
};

export type Credentials = Omit<ArgumentsOf<typeof credentialParams>, "password_column">;

export interface Account {
  readonly user: string;
  readonly host: string;
}

export function accountSql({ user, host }: Account): string {
  return `${literal(user)}@${literal(host)}`;
}

/** Its row of `mysql.user`. The server keeps hosts in lower case. */
export async function findAccount(mysql: Mysql, { user, host }: Account): Promise<Row | undefined> {
  const where = `User = ${literal(user)} AND Host = ${literal(host.toLowerCase())}`;
  return (await mysql.rows(`SELECT * FROM mysql.user WHERE ${where}`))[0];
}

export function assertCredentials({ password, password_hash, allow_passwordless, unix_socket }: Credentials) {
  if (!password && !password_hash && !allow_passwordless && !unix_socket)
    throw new ExecutionError(
      "Either password or password_hash must be specified, unless allow_passwordless is True",
    );
}

function nativeHash(password: string): string {
  const once = createHash("sha1").update(password).digest();
  return `*${createHash("sha1").update(once).digest("hex").toUpperCase()}`;
}

export async function canLogIn(mysql: Mysql, user: string, password: string | undefined): Promise<boolean> {
  try {
    return await mysql
      .with({ connection_user: user, connection_pass: password ?? "", connection_db: "" })
      .execute("DO 1");
  } catch (error) {
    if (error instanceof AccessDeniedError) return false;
    throw error;
  }
}

export async function hasCredentials(mysql: Mysql, account: Account, row: Row, wanted: Credentials) {
  const { password, password_hash, unix_socket, auth_plugin } = wanted;
  const plugin = row.get("plugin") || NATIVE_PLUGIN;
  const stored = row.get("authentication_string") || row.get("Password") || "";
  if (unix_socket) {
    // MariaDB's `mysql.user` shows only one of an account's ways to log in.
    const [definition = ""] = await mysql.column(`SHOW CREATE USER ${accountSql(account)}`);
    if (!/ (VIA|WITH|OR) '?(unix|auth)_socket\b/.test(definition)) return false;
  }
  if (!password && !password_hash) return unix_socket || (stored === "" && !plugin.endsWith("_socket"));
  if (plugin !== auth_plugin) return false;
  if (!password) return stored === password_hash;
  // Other plugins salt their hashes, so only a login can tell.
  return plugin === NATIVE_PLUGIN ? stored === nativeHash(password) : canLogIn(mysql, account.user, password);
}

export async function writeAccount(
  mysql: Mysql,
  verb: "CREATE" | "ALTER",
  account: Account,
  wanted: Credentials,
) {
  assertCredentials(wanted);
  const [version = ""] = await mysql.column("SELECT VERSION()");
  return mysql.execute(
    `${verb} USER ${accountSql(account)} IDENTIFIED ${loginSql(wanted, version.includes("MariaDB"))}`,
  );
}

function loginSql(
  { password, password_hash, unix_socket, auth_plugin }: Credentials,
  isMariaDb: boolean,
): string {
  const given = password && (isMariaDb ? `USING PASSWORD(${literal(password)})` : `BY ${literal(password)}`);
  const secret = given ?? (password_hash && `AS ${literal(password_hash)}`);
  if (!secret) return `WITH ${unix_socket ? (isMariaDb ? "unix_socket" : "auth_socket") : auth_plugin}`;
  if (unix_socket && !isMariaDb)
    throw new ExecutionError("MySQL lets an account have a password or unix_socket, but not both.");
  return `WITH ${auth_plugin} ${secret}${unix_socket ? " OR unix_socket" : ""}`;
}

export function dropAccount(mysql: Mysql, account: Account): Promise<true> {
  return mysql.execute(`DROP USER ${accountSql(account)}`);
}
