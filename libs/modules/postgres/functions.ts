import {
  action,
  type ExecutionContext,
  type ExecutionModule,
  integer,
  mapping,
  optional,
  query,
  text,
} from "../../execution/index.ts";
import { absolutePath } from "../../host/files/index.ts";
import * as pg from "../../host/postgres/index.ts";
import { commandReport, offByDefault, optionalText } from "../../host/programs/index.ts";
import { type Dict, dict, fromPlain } from "../../python/index.ts";

const name = pg.sqlName;
const server = { user: optionalText, host: optionalText, port: optionalText };
const login = { ...server, maintenance_db: optionalText, password: optionalText };
const runas = optionalText;
const connection = { ...login, runas };
const inDatabase = { maintenance_db: name, ...server, password: optionalText, runas };
const schemaConnection = pg.stateConnectionParams;

const open = (named: pg.Connection, context: ExecutionContext) => new pg.Psql(context, named);
const openSchemas = (named: Parameters<typeof pg.connectionOf>[0], context: ExecutionContext) =>
  open(pg.connectionOf(named), context);

const rowsByName = (objects: Map<string, pg.Row>): Dict =>
  new Map([...objects].map(([key, row]) => [key, dict(row)]));

const lister = (doc: string, kind: pg.ObjectKind) =>
  query(doc, connection, async (named, context) =>
    rowsByName(await pg.listObjects(open(named, context), kind)),
  );

const getter = (doc: string, kind: pg.ObjectKind) =>
  query(doc, { name, ...connection }, async (named, context) =>
    fromPlain(await pg.findObject(open(named, context), kind, named.name)),
  );

const checker = (doc: string, kind: pg.ObjectKind) =>
  query(doc, { name, ...connection }, async (named, context) =>
    (await pg.listObjects(open(named, context), kind)).has(named.name),
  );

function describeRole({ flags, connections, expiry, variables, password, groups }: pg.Role): Dict {
  const times = { "expiry time": expiry || null, "defaults variables": variables };
  return dict({ ...flags, "can update system catalogs": null, connections, ...times, password, groups });
}

const roleSettings = {
  ...login,
  ...pg.roleParams,
  connlimit: optional(integer),
  rolepassword: pg.rolePassword,
  runas,
};
const roleListing = { ...connection, return_password: offByDefault };

const roles: ExecutionModule = {
  user_list: query(
    "Returns every role, with its attributes and groups.",
    roleListing,
    async (named, context) => {
      const all = await pg.listRoles(open(named, context), named.return_password);
      return new Map(all.map((role) => [role.name, describeRole(role)]));
    },
  ),
  role_get: query(
    "Returns a role's attributes, or None.",
    { name, ...roleListing },
    async (named, context) => {
      const role = await pg.findRole(open(named, context), named.name, named.return_password);
      return role ? describeRole(role) : null;
    },
  ),
  user_exists: query(
    "Returns whether a role exists.",
    { name, ...connection },
    async (named, context) => (await pg.findRole(open(named, context), named.name)) !== undefined,
  ),
  user_create: action(
    "Creates a role that can log in.",
    { username: name, ...roleSettings },
    (named, context) =>
      pg.writeRole(open(named, context), "CREATE", named.username, { ...named, login: named.login ?? true }),
  ),
  user_update: action(
    "Changes a user's given attributes.",
    { username: name, ...roleSettings },
    (named, context) => pg.writeRole(open(named, context), "ALTER", named.username, named),
  ),
  user_remove: action("Drops a user.", { username: name, ...connection }, (named, context) =>
    pg.dropRole(open(named, context), named.username),
  ),
  group_create: action(
    "Creates a role that can't log in.",
    { groupname: name, ...roleSettings },
    (named, context) => pg.writeRole(open(named, context), "CREATE", named.groupname, named),
  ),
  group_update: action(
    "Changes a group's given attributes.",
    { groupname: name, ...roleSettings },
    (named, context) => pg.writeRole(open(named, context), "ALTER", named.groupname, named),
  ),
  group_remove: action("Drops a group.", { groupname: name, ...connection }, (named, context) =>
    pg.dropRole(open(named, context), named.groupname),
  ),
};

const databases: ExecutionModule = {
  db_list: lister("Returns every database, with its owner, encoding, locale and tablespace.", "database"),
  db_exists: checker("Returns whether a database exists.", "database"),
  db_create: action(
    "Creates a database.",
    { name, ...login, ...pg.databaseParams, runas },
    (named, context) => pg.createDatabase(open(named, context), named.name, named),
  ),
  db_alter: action(
    "Changes a database's owner or tablespace.",
    { name, ...login, tablespace: optionalText, owner: optionalText, owner_recurse: offByDefault, runas },
    (named, context) => pg.alterDatabase(open(named, context), named.name, named),
  ),
  db_remove: action("Ends a database's sessions, and drops it.", { name, ...connection }, (named, context) =>
    pg.dropDatabase(open(named, context), named.name),
  ),
  owner_to: action(
    "Gives a database, with its schemas, tables, sequences and functions, to a role.",
    { dbname: name, ownername: name, ...server, password: optionalText, runas },
    (named, context) =>
      pg.alterDatabase(open(named, context), named.dbname, { owner: named.ownername, owner_recurse: true }),
  ),
  tablespace_list: lister("Returns every tablespace, with its owner, options and location.", "tablespace"),
  tablespace_exists: checker("Returns whether a tablespace exists.", "tablespace"),
  tablespace_create: action(
    "Creates a tablespace in a folder.",
    { name, location: absolutePath, options: optional(mapping), owner: optionalText, ...connection },
    (named, context) =>
      pg.createTablespace(open(named, context), named.name, named.location, named.owner, named.options),
  ),
  tablespace_alter: action(
    "Changes a tablespace's name, owner or options.",
    {
      name,
      ...login,
      new_name: optional(name),
      new_owner: optionalText,
      set_option: optional(mapping),
      reset_option: optionalText,
      runas,
    },
    (named, context) => pg.alterTablespace(open(named, context), named.name, named),
  ),
  tablespace_remove: action("Drops an empty tablespace.", { name, ...connection }, (named, context) =>
    pg.dropObject(open(named, context), "tablespace", named.name),
  ),
};

const oneSchema = { dbname: name, name, ...schemaConnection };

const contents: ExecutionModule = {
  schema_list: query(
    "Returns a database's schemas, with their owners.",
    { dbname: name, ...schemaConnection },
    async (named, context) => rowsByName(await pg.listObjects(openSchemas(named, context), "schema")),
  ),
  schema_get: query("Returns a schema's owner and access list, or None.", oneSchema, async (named, context) =>
    fromPlain(await pg.findObject(openSchemas(named, context), "schema", named.name)),
  ),
  schema_exists: query("Returns whether a database has a schema.", oneSchema, async (named, context) =>
    (await pg.listObjects(openSchemas(named, context), "schema")).has(named.name),
  ),
  schema_create: action(
    "Creates a schema.",
    { dbname: name, name, owner: optionalText, ...schemaConnection },
    (named, context) => pg.createSchema(openSchemas(named, context), named.name, named.owner),
  ),
  schema_remove: action("Drops an empty schema.", oneSchema, (named, context) =>
    pg.dropObject(openSchemas(named, context), "schema", named.name),
  ),
  language_list: query("Returns a database's languages.", inDatabase, async (named, context) => {
    const languages = await pg.listObjects(open(named, context), "language");
    return new Map([...languages.keys()].map((key) => [key, key]));
  }),
  language_exists: query(
    "Returns whether a database has a language.",
    { name, ...inDatabase },
    async (named, context) => (await pg.listObjects(open(named, context), "language")).has(named.name),
  ),
  language_create: action("Installs a language in a database.", { name, ...inDatabase }, (named, context) =>
    pg.createLanguage(open(named, context), named.name),
  ),
  language_remove: action("Removes a language from a database.", { name, ...inDatabase }, (named, context) =>
    pg.dropLanguage(open(named, context), named.name),
  ),
  available_extensions: lister("Returns the extensions that the server could install.", "availableExtension"),
  installed_extensions: lister("Returns the extensions of a database.", "extension"),
  get_available_extension: getter(
    "Describes an extension that the server has, or gives None.",
    "availableExtension",
  ),
  get_installed_extension: getter("Describes an extension of a database, or gives None.", "extension"),
  is_available_extension: checker(
    "Returns whether the server could install an extension.",
    "availableExtension",
  ),
  is_installed_extension: checker("Returns whether a database has an extension.", "extension"),
  create_extension: action(
    "Installs an extension, or brings it to the given schema and version.",
    { name, ...pg.extensionParams, ...connection },
    async (named, context) => {
      const psql = open(named, context);
      const installed = await pg.findObject(psql, "extension", named.name);
      return psql.transaction(pg.extensionStatements(named.name, installed, named));
    },
  ),
  drop_extension: action(
    "Removes an extension, if the database has it.",
    { name, ...pg.dropExtensionParams, ...connection },
    async (named, context) => {
      const psql = open(named, context);
      const installed = await pg.findObject(psql, "extension", named.name);
      return !installed || pg.dropObject(psql, "extension", named.name, named.cascade);
    },
  ),
};

const place = {
  prepend: pg.schemaParam,
  maintenance_db: optionalText,
  ...server,
  password: optionalText,
  runas,
};
const grant = { ...pg.privilegeParams, grant_option: offByDefault, ...place };

const privileges: ExecutionModule = {
  privileges_list: query(
    "Returns each role's privileges on an object, and whether it may pass them on.",
    { name: text, object_type: pg.objectType, ...place },
    async (named, context) => {
      const [grants = []] = (
        await pg.listGrants(open(named, context), { ...named, object_name: named.name })
      ).values();
      return new Map([...grants].map(([role, held]) => [role, held.get("MEMBER") ?? held]));
    },
  ),
  has_privileges: query(
    "Returns whether a role was granted these privileges on an object.",
    grant,
    async (named, context) => (await pg.grantStatements(open(named, context), named)).length === 0,
  ),
  privileges_grant: action(
    "Grants privileges. Returns False if the role had them.",
    grant,
    async (named, context) => {
      const psql = open(named, context);
      const statements = await pg.grantStatements(psql, named);
      return statements.length > 0 && psql.transaction(statements);
    },
  ),
  privileges_revoke: action(
    "Revokes privileges. Returns False if the role had none of them.",
    { ...pg.privilegeParams, ...place },
    async (named, context) => {
      const psql = open(named, context);
      const statements = await pg.revokeStatements(psql, named);
      return statements.length > 0 && psql.transaction(statements);
    },
  ),
};

const clusters: ExecutionModule = {
  datadir_init: action("Makes a data folder with initdb.", pg.initdbParams, (named, context) =>
    pg.initdb(context, named),
  ),
  datadir_exists: query("Returns whether a folder holds a cluster's data.", { name: absolutePath }, (named) =>
    pg.isDataFolder(named.name),
  ),
  cluster_list: query(
    "Lists Debian's clusters. With verbose=True, their ports, folders and status too.",
    { verbose: offByDefault },
    async ({ verbose }, context) => {
      const all = await pg.listClusters(context);
      return verbose ? fromPlain(Object.fromEntries(all)) : [...all.keys()];
    },
  ),
  cluster_exists: query("Returns whether a Debian cluster exists.", pg.clusterName, async (named, context) =>
    (await pg.listClusters(context)).has(`${named.version}/${named.name}`),
  ),
  cluster_create: action(
    "Creates a cluster with pg_createcluster.",
    pg.clusterParams,
    async (named, context) => commandReport(await pg.createCluster(context, named)),
  ),
  cluster_remove: action(
    "Deletes a Debian cluster and its data.",
    { ...pg.clusterName, stop: offByDefault },
    async (named, context) =>
      commandReport(await pg.dropCluster(context, named.version, named.name, named.stop)),
  ),
};

export const functions: ExecutionModule = {
  version: query("Returns the server's version.", connection, (named, context) =>
    open(named, context).value("current_setting('server_version')"),
  ),
  psql_query: action(
    "Runs a statement that returns rows, and gives each row as a mapping of texts.",
    { query: text, ...connection, write: offByDefault },
    async (named, context) =>
      (await open(named, context).rows(named.query.trim().replace(/;+$/, ""), named.write)).map((row) =>
        dict(row),
      ),
  ),
  ...roles,
  ...databases,
  ...contents,
  ...privileges,
  ...clusters,
};
