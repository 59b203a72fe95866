import {
  commaList,
  ExecutionError,
  NotThereError,
  oneOf,
  optional,
  parameter,
  text,
  withDefault,
} from "../../execution/index.ts";
import { pythonStr } from "../../python/index.ts";
import { identifier, literal, type Psql, sqlName } from "./psql.ts";

/** What ALL stands for. */
const PRIVILEGES = {
  table: ["INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER"],
  sequence: ["SELECT", "UPDATE", "USAGE"],
  function: ["EXECUTE"],
  schema: ["USAGE", "CREATE"],
  database: ["CREATE", "TEMPORARY", "CONNECT"],
  tablespace: ["CREATE"],
  language: ["USAGE"],
  group: ["MEMBER"],
};

type ObjectType = keyof typeof PRIVILEGES;

const anyType = oneOf(...(Object.keys(PRIVILEGES) as ObjectType[]));
export const objectType = parameter(anyType.expects, (value) =>
  anyType.convert(pythonStr(value).toLowerCase()),
);

export const privilegeParams = {
  name: sqlName,
  object_name: text,
  object_type: objectType,
  privileges: optional(commaList(text)),
};
export const schemaParam = withDefault(sqlName, "public");

export interface Target {
  readonly object_name: string;
  readonly object_type: ObjectType;
  /** The schema. */
  readonly prepend: string;
}

export interface PrivilegeRequest extends Target {
  /** The role. */
  readonly name: string;
  readonly privileges?: readonly string[];
  readonly grant_option?: boolean;
}

/** Role to privilege to whether the role may pass it on. */
type Grants = Map<string, Map<string, boolean>>;

function meansAll({ object_name, object_type }: Target): boolean {
  return (object_type === "table" || object_type === "sequence") && object_name.toUpperCase() === "ALL";
}

/** Selects each object's name as SQL writes it, and its access list. */
function objectsQuery(target: Target): string {
  const { object_name: name, object_type: type, prepend } = target;
  const select = (
    catalog: string,
    prefix: string,
    code: string,
    where = `${prefix}name = ${literal(name)}`,
  ) =>
    `SELECT (pg_identify_object(tableoid, oid, 0)).identity,
       coalesce(${prefix}acl, acldefault('${code}', ${prefix === "dat" ? "datdba" : `${prefix}owner`})) AS acl
     FROM ${catalog} WHERE ${where}`;
  const schema = `(SELECT oid FROM pg_namespace WHERE nspname = ${literal(prepend)})`;
  const relation = `relnamespace = ${schema}${meansAll(target) ? "" : ` AND relname = ${literal(name)}`}`;
  switch (type) {
    case "table":
      return select("pg_class", "rel", "r", `${relation} AND relkind IN ('r', 'p', 'v', 'm', 'f')`);
    case "sequence":
      return select("pg_class", "rel", "s", `${relation} AND relkind = 'S'`);
    case "function": {
      const signature = /^[^(]*\./.test(name) ? name : `${identifier(prepend)}.${name}`;
      const where = name.includes("(")
        ? `oid = to_regprocedure(${literal(signature)})`
        : `pronamespace = ${schema} AND proname = ${literal(name)}`;
      return select("pg_proc", "pro", "f", where);
    }
    case "schema":
      return select("pg_namespace", "nsp", "n");
    case "database":
      return select("pg_database", "dat", "d");
    case "tablespace":
      return select("pg_tablespace", "spc", "t");
    default:
      return select("pg_language", "lan", "l");
  }
}

/** The grants on each object that the target names, by the object's name in SQL. */
export async function listGrants(psql: Psql, target: Target): Promise<Map<string, Grants>> {
  const rows = await psql.rows(
    target.object_type === "group"
      ? `SELECT quote_ident(g.rolname) AS identity, r.rolname, 'MEMBER' AS privilege_type, admin_option AS is_grantable
         FROM pg_roles g LEFT JOIN pg_auth_members ON roleid = g.oid LEFT JOIN pg_roles r ON r.oid = member
         WHERE g.rolname = ${literal(target.object_name)}`
      : `SELECT identity, CASE grantee WHEN 0 THEN 'public' ELSE rolname END, privilege_type, is_grantable
         FROM (${objectsQuery(target)}) o
         LEFT JOIN LATERAL aclexplode(nullif(acl, '{}')) ON true LEFT JOIN pg_roles r ON r.oid = grantee`,
  );
  const objects = new Map<string, Grants>();
  for (const { identity = "", rolname, privilege_type = "", is_grantable } of rows) {
    const grants: Grants = objects.get(identity) ?? new Map();
    objects.set(identity, grants);
    if (!rolname) continue;
    const held = grants.get(rolname) ?? new Map<string, boolean>();
    grants.set(rolname, held.set(privilege_type, is_grantable === "t" || held.get(privilege_type) === true));
  }
  return objects;
}

function wantedPrivileges({ object_type: type, privileges = [] }: PrivilegeRequest): string[] {
  const known = PRIVILEGES[type];
  if (type === "group") {
    if (privileges.length > 0)
      throw new ExecutionError("A group has members, not privileges. Remove 'privileges'.");
    return known;
  }
  const wanted = privileges.map((word) => word.toUpperCase().replace(/^TEMP$/, "TEMPORARY"));
  if (wanted.length === 0 || !wanted.every((word) => word === "ALL" || known.includes(word)))
    throw new ExecutionError(`'privileges' of a ${type} must be ALL, or some of ${known.join(", ")}.`);
  return wanted.includes("ALL") ? known : wanted;
}

function subjectOf(request: PrivilegeRequest, identity: string): string {
  if (request.object_type === "group") return identity;
  const isAll = request.privileges?.some((word) => word.toUpperCase() === "ALL");
  return `${isAll ? "ALL" : wantedPrivileges(request).join(", ")} ON ${request.object_type} ${identity}`;
}

/** The statements that would give the role what it lacks. */
export async function grantStatements(psql: Psql, request: PrivilegeRequest): Promise<string[]> {
  const { name, object_name, object_type, grant_option } = request;
  const wanted = wantedPrivileges(request);
  const objects = await listGrants(psql, request);
  if (objects.size === 0 && !meansAll(request))
    throw new NotThereError(`The ${object_type} ${object_name} does not exist.`);
  const option = grant_option ? ` WITH ${object_type === "group" ? "ADMIN" : "GRANT"} OPTION` : "";
  const suffices = (mayPassOn: boolean | undefined) => (grant_option ? mayPassOn : mayPassOn !== undefined);
  return [...objects]
    .filter(([, grants]) => !wanted.every((word) => suffices(grants.get(name)?.get(word))))
    .map(([identity]) => `GRANT ${subjectOf(request, identity)} TO ${identifier(name)}${option}`);
}

/** The statements that would take away whichever of the privileges the role holds. */
export async function revokeStatements(psql: Psql, request: PrivilegeRequest): Promise<string[]> {
  const unwanted = wantedPrivileges(request);
  return [...(await listGrants(psql, request))]
    .filter(([, grants]) => unwanted.some((word) => grants.get(request.name)?.has(word)))
    .map(([identity]) => `REVOKE ${subjectOf(request, identity)} FROM ${identifier(request.name)}`);
}
