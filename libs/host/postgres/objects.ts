import { type ArgumentsOf, flag, optional } from "../../execution/index.ts";
import { type Dict, pythonStr } from "../../python/index.ts";
import { offByDefault, optionalText } from "../programs/index.ts";
import { clause, identifier, literal, type Psql, type Row } from "./psql.ts";

/** Each kind of object, with the query that lists it under Salt's keys. */
const LISTINGS = {
  database: `SELECT datname AS key, pg_get_userbyid(datdba) AS "Owner",
      pg_encoding_to_char(encoding) AS "Encoding", datcollate AS "Collate", datctype AS "Ctype",
      datacl AS "Access privileges", spcname AS "Tablespace"
    FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace`,
  tablespace: `SELECT spcname AS key, pg_get_userbyid(spcowner) AS "Owner", spcacl AS "ACL",
      spcoptions AS "Opts", pg_tablespace_location(oid) AS "Location"
    FROM pg_tablespace`,
  schema: "SELECT nspname AS key, pg_get_userbyid(nspowner) AS owner, nspacl AS acl FROM pg_namespace",
  language: "SELECT lanname AS key FROM pg_language",
  extension: `SELECT extname AS key, e.*, nspname AS schema_name
    FROM pg_extension e JOIN pg_namespace n ON n.oid = extnamespace`,
  availableExtension: "SELECT name AS key, * FROM pg_available_extensions",
};

export type ObjectKind = keyof typeof LISTINGS;

export async function listObjects(psql: Psql, kind: ObjectKind): Promise<Map<string, Row>> {
  return new Map((await psql.rows(LISTINGS[kind])).map(({ key = "", ...row }) => [key, row]));
}

export async function findObject(psql: Psql, kind: ObjectKind, name: string): Promise<Row | undefined> {
  return (await listObjects(psql, kind)).get(name);
}

export const databaseParams = {
  tablespace: optionalText,
  encoding: optionalText,
  lc_collate: optionalText,
  lc_ctype: optionalText,
  owner: optionalText,
  template: optionalText,
};

export function createDatabase(psql: Psql, name: string, given: ArgumentsOf<typeof databaseParams>) {
  const options = [
    clause("OWNER", given.owner),
    clause("TEMPLATE", given.template),
    clause("ENCODING", given.encoding, literal),
    clause("LC_COLLATE", given.lc_collate, literal),
    clause("LC_CTYPE", given.lc_ctype, literal),
    clause("TABLESPACE", given.tablespace),
  ];
  return psql.execute(`CREATE DATABASE ${identifier(name)}${options.join("")}`);
}

export async function alterDatabase(
  psql: Psql,
  name: string,
  { owner, owner_recurse, tablespace }: { owner?: string; owner_recurse: boolean; tablespace?: string },
): Promise<true> {
  // The contents go first, so that a failure leaves the difference for the next run to find.
  if (owner && owner_recurse) await reassignContents(psql.inDatabase(name), owner);
  const actions = [clause("OWNER TO", owner), clause("SET TABLESPACE", tablespace)].filter(Boolean);
  return psql.execute(...actions.map((action) => `ALTER DATABASE ${identifier(name)}${action}`));
}

/** A column's sequence follows its table, and an extension's members stay the extension's. */
async function reassignContents(psql: Psql, owner: string): Promise<void> {
  const objects = await psql.rows(`
    SELECT kind, (pg_identify_object(catalog, id, 0)).identity FROM (
      SELECT 'SCHEMA', tableoid, oid, oid FROM pg_namespace
      UNION ALL SELECT 'TABLE', tableoid, oid, relnamespace FROM pg_class WHERE relkind IN ('r','p','v','m','f','S')
      UNION ALL SELECT 'ROUTINE', tableoid, oid, pronamespace FROM pg_proc
    ) AS objects (kind, catalog, id, schema) JOIN pg_namespace n ON n.oid = schema
    WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' AND NOT EXISTS (
      SELECT FROM pg_depend WHERE classid = catalog AND objid = id AND objsubid = 0
        AND (deptype = 'e' OR (deptype IN ('a', 'i') AND refobjsubid > 0)))`);
  await psql.transaction(
    objects.map(({ kind, identity }) => `ALTER ${kind} ${identity} OWNER TO ${identifier(owner)}`),
  );
}

/** Ends its sessions first, as Salt does. */
export function dropDatabase(psql: Psql, name: string): Promise<true> {
  return psql.execute(
    `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE datname = ${literal(name)} AND datname <> current_database()`,
    `DROP DATABASE ${identifier(name)}`,
  );
}

export function tablespaceOptions(options: Dict): string {
  const pairs = [...options].map(
    ([key, value]) => `${identifier(pythonStr(key))} = ${literal(pythonStr(value))}`,
  );
  return `(${pairs.join(", ")})`;
}

export function createTablespace(psql: Psql, name: string, location: string, owner?: string, options?: Dict) {
  const settings = options?.size ? ` WITH ${tablespaceOptions(options)}` : "";
  return psql.execute(
    `CREATE TABLESPACE ${identifier(name)}${clause("OWNER", owner)} LOCATION ${literal(location)}${settings}`,
  );
}

export function alterTablespace(
  psql: Psql,
  name: string,
  given: { new_name?: string; new_owner?: string; set_option?: Dict; reset_option?: string },
): Promise<true> {
  const actions = [
    clause("OWNER TO", given.new_owner),
    given.set_option?.size ? ` SET ${tablespaceOptions(given.set_option)}` : "",
    clause("RESET", given.reset_option, (option) => `(${identifier(option)})`),
    clause("RENAME TO", given.new_name),
  ].filter(Boolean);
  return psql.transaction(actions.map((action) => `ALTER TABLESPACE ${identifier(name)}${action}`));
}

export function createSchema(psql: Psql, name: string, owner: string | undefined): Promise<true> {
  return psql.execute(`CREATE SCHEMA ${identifier(name)}${clause("AUTHORIZATION", owner)}`);
}

/** Every language is an extension, and since PostgreSQL 13 can be made in no other way. */
export function createLanguage(psql: Psql, name: string): Promise<true> {
  return psql.execute(`CREATE EXTENSION ${identifier(name)}`);
}

export async function dropLanguage(psql: Psql, name: string): Promise<true> {
  return dropObject(psql, (await findObject(psql, "extension", name)) ? "extension" : "language", name);
}

export function dropObject(psql: Psql, kind: ObjectKind, name: string, cascade = false): Promise<true> {
  return psql.execute(`DROP ${kind} ${identifier(name)}${cascade ? " CASCADE" : ""}`);
}

/** Brine looks before it acts, so `if_not_exists` and `if_exists` always hold. `restrict` is the server's default. */
export const extensionParams = {
  if_not_exists: optional(flag),
  schema: optionalText,
  ext_version: optionalText,
  from_version: optionalText,
};
export const dropExtensionParams = {
  if_exists: optional(flag),
  restrict: optional(flag),
  cascade: offByDefault,
};

/** What brings an extension, installed or not, to this schema and version. */
export function extensionStatements(
  name: string,
  installed: Row | undefined,
  { schema, ext_version, from_version }: ArgumentsOf<typeof extensionParams>,
): string[] {
  const extension = `EXTENSION ${identifier(name)}`;
  if (!installed) {
    const versions = clause("VERSION", ext_version, literal) + clause("FROM", from_version, literal);
    return [`CREATE ${extension}${clause("SCHEMA", schema)}${versions}`];
  }
  const actions = [
    schema === installed.schema_name ? "" : clause("SET SCHEMA", schema),
    ext_version === installed.extversion ? "" : clause("UPDATE TO", ext_version, literal),
  ];
  return actions.filter(Boolean).map((action) => `ALTER ${extension}${action}`);
}
