import {
  type ArgumentsOf,
  defineFunction,
  type ExecutionContext,
  type ExecutionModule,
  type ParameterList,
  type RunMode,
  text,
} from "../../execution/index.ts";
import * as my from "../../host/mysql/index.ts";
import { offByDefault, optionalText } from "../../host/programs/index.ts";
import { dict, type Value } from "../../python/index.ts";

function definer(mode: RunMode) {
  return <P extends ParameterList>(
    doc: string,
    params: P,
    run: (mysql: my.Mysql, named: ArgumentsOf<P>, context: ExecutionContext) => Promise<Value>,
  ) =>
    defineFunction({
      doc,
      mode,
      params: { ...params, ...my.connectionParams },
      run: (named, context) =>
        run(new my.Mysql(context, named as my.Connection), named as ArgumentsOf<P>, context),
    });
}

const reading = definer("quick");
const writing = definer("supervised");

const account = { user: text, host: my.hostParam };
const { password, password_hash, unix_socket, password_column, auth_plugin } = my.credentialParams;

const listing = (doc: string, sql: string) => reading(doc, {}, (mysql) => mysql.rows(sql));
const firstRow = (doc: string, sql: string) =>
  reading(doc, {}, async (mysql) => (await mysql.rows(sql))[0] ?? []);

const maintenance = (doc: string, verb: string) =>
  writing(doc, { name: text, table: optionalText }, async (mysql, { name, table }) => {
    const tables = table ? [table] : await mysql.column(`SHOW TABLES FROM ${my.identifier(name)}`);
    const names = tables.map((each) => `${my.identifier(name)}.${my.identifier(each)}`);
    return names.length === 0 ? [] : mysql.rows(`${verb} TABLE ${names.join(", ")}`);
  });

export const functions: ExecutionModule = {
  query: writing(
    "Runs SQL in a database, and reports its rows or how many it changed.",
    { database: text, query: text },
    (mysql, named) => my.runUserSql(mysql, named.database, named.query),
  ),
  file_query: writing(
    "Runs a file of SQL in a database, and reports on its last result.",
    { database: text, file_name: text },
    async (mysql, { database, file_name }, context) =>
      my.runUserSql(mysql, database, await my.readScript(file_name, undefined, context)),
  ),
  version: reading(
    "Returns the server's version.",
    {},
    async (mysql) => (await mysql.column("SELECT VERSION()"))[0] ?? "",
  ),
  status: reading("Returns the server's status counters.", {}, async (mysql) => {
    const rows = await mysql.rows("SHOW STATUS");
    return new Map(rows.map((row) => [row.get("Variable_name") ?? "", row.get("Value") ?? null]));
  }),
  processlist: listing("Lists the server's sessions.", "SHOW FULL PROCESSLIST"),
  showvariables: listing("Lists the variables of a new session.", "SHOW VARIABLES"),
  showglobal: listing("Lists the server's global variables.", "SHOW GLOBAL VARIABLES"),
  get_master_status: firstRow("Returns the server's place in its binary log.", "SHOW MASTER STATUS"),
  get_slave_status: firstRow("Returns a replica's status.", "SHOW SLAVE STATUS"),

  db_list: reading("Lists the databases.", {}, (mysql) => mysql.column("SHOW DATABASES")),
  db_tables: reading("Lists a database's tables.", { name: text }, (mysql, { name }) =>
    mysql.column(`SHOW TABLES FROM ${my.identifier(name)}`),
  ),
  db_get: reading(
    "Returns a database's character set and collation.",
    { name: text },
    async (mysql, { name }) => dict(await my.findDatabase(mysql, name)),
  ),
  db_exists: reading(
    "Returns whether a database exists.",
    { name: text },
    async (mysql, { name }) => (await my.findDatabase(mysql, name)) !== undefined,
  ),
  db_create: writing(
    "Creates a database. Returns False if it exists.",
    { name: text, ...my.charsetParams },
    async (mysql, named) =>
      !(await my.findDatabase(mysql, named.name)) && my.writeDatabase(mysql, "CREATE", named.name, named),
  ),
  alter_db: writing(
    "Changes a database's character set or collation.",
    { name: text, ...my.charsetParams },
    (mysql, named) => my.writeDatabase(mysql, "ALTER", named.name, named),
  ),
  db_remove: writing(
    "Drops a database. Returns False if there is none.",
    { name: text },
    async (mysql, { name }) =>
      (await my.findDatabase(mysql, name)) !== undefined && my.dropDatabase(mysql, name),
  ),
  db_check: maintenance("Checks a database's tables, or one of them.", "CHECK"),
  db_repair: maintenance("Repairs a database's tables, or one of them.", "REPAIR"),
  db_optimize: maintenance("Optimizes a database's tables, or one of them.", "OPTIMIZE"),

  user_list: listing("Lists the accounts.", "SELECT User, Host FROM mysql.user"),
  user_exists: reading(
    "Returns whether an account exists, with the password or way to log in that is given.",
    {
      ...account,
      password,
      password_hash,
      passwordless: offByDefault,
      unix_socket,
      password_column,
      auth_plugin,
    },
    async (mysql, named) => {
      const row = await my.findAccount(mysql, named);
      if (!row || !(named.password || named.password_hash || named.passwordless)) return row !== undefined;
      return my.hasCredentials(mysql, named, row, { ...named, allow_passwordless: named.passwordless });
    },
  ),
  user_info: reading(
    "Returns an account's row of mysql.user, without its hash, or False.",
    account,
    async (mysql, named) => {
      const row = await my.findAccount(mysql, named);
      for (const column of ["Password", "authentication_string"]) row?.delete(column);
      return row ?? false;
    },
  ),
  user_create: writing(
    "Creates an account. Returns False if it exists.",
    { ...account, ...my.credentialParams },
    async (mysql, named) =>
      !(await my.findAccount(mysql, named)) && my.writeAccount(mysql, "CREATE", named, named),
  ),
  user_chpass: writing(
    "Sets how an account logs in.",
    { ...account, ...my.credentialParams },
    (mysql, named) => my.writeAccount(mysql, "ALTER", named, named),
  ),
  user_remove: writing("Drops an account.", account, (mysql, named) => my.dropAccount(mysql, named)),
  verify_login: reading(
    "Returns whether a user can log in with a password.",
    { user: text, password },
    (mysql, named) => my.canLogIn(mysql, named.user, named.password),
  ),

  user_grants: reading(
    "Lists an account's grants, or gives False if there is no such account.",
    account,
    async (mysql, named) => (await my.findAccount(mysql, named)) !== undefined && my.showGrants(mysql, named),
  ),
  grant_exists: reading(
    "Returns whether an account has these privileges.",
    my.grantParams,
    async (mysql, named) => {
      if (!(await my.findAccount(mysql, named))) return false;
      return (await my.grantStatements(mysql, named)).length === 0;
    },
  ),
  grant_add: writing(
    "Grants privileges to an account.",
    { ...my.grantParams, ssl_option: my.tlsParam },
    async (mysql, named) => mysql.execute(...(await my.grantStatements(mysql, named))),
  ),
  grant_revoke: writing("Revokes privileges from an account.", my.grantParams, async (mysql, named) =>
    mysql.execute(...(await my.revokeStatements(mysql, named))),
  ),
};
