import {
  type ArgumentsOf,
  commaList,
  flag,
  INVALID,
  oneOf,
  optional,
  parameter,
  text,
} from "../../execution/index.ts";
import { emptyByDefault } from "../programs/index.ts";
import { hashPassword, type PasswordScheme } from "./passwords.ts";
import { clause, identifier, literal, type Psql, sqlName } from "./psql.ts";

/** Each argument, with its keyword in SQL, its column in `pg_roles` and its key in a listing. */
export const ROLE_FLAGS = [
  ["superuser", "SUPERUSER", "rolsuper", "superuser"],
  ["inherit", "INHERIT", "rolinherit", "inherits privileges"],
  ["createroles", "CREATEROLE", "rolcreaterole", "can create roles"],
  ["createdb", "CREATEDB", "rolcreatedb", "can create databases"],
  ["login", "LOGIN", "rolcanlogin", "can login"],
  ["replication", "REPLICATION", "rolreplication", "replication"],
] as const;

const scheme = parameter<PasswordScheme | undefined>("md5, scram-sha-256, True or False", (value) => {
  const isOn = flag.convert(value);
  if (isOn === INVALID) return oneOf("md5", "scram-sha-256").convert(value);
  return isOn ? "md5" : undefined;
});

/** `False` and the empty text both mean "no password". */
export const rolePassword = optional(
  parameter("text", (value) => (value === false ? "" : text.convert(value))),
);

export const roleParams = {
  createdb: optional(flag),
  createroles: optional(flag),
  inherit: optional(flag),
  login: optional(flag),
  encrypted: optional(scheme),
  superuser: optional(flag),
  replication: optional(flag),
  valid_until: optional(text),
  groups: emptyByDefault(commaList(sqlName)),
};

export type RoleSettings = Partial<ArgumentsOf<typeof roleParams>> & {
  readonly rolepassword?: string;
  readonly connlimit?: number;
};

export interface Role {
  readonly name: string;
  /** By the key that a listing has. */
  readonly flags: Record<string, boolean>;
  readonly connections: number;
  readonly groups: string[];
  /** Empty for a role that never expires. */
  readonly expiry: string;
  readonly variables: string;
  readonly password?: string;
}

/** SQL for a time as `Role.expiry` has it. */
export function expiryOf(time: string): string {
  return `nullif(${time}, 'infinity')::timestamp(0)`;
}

/** Only a superuser may read passwords. */
export async function listRoles(psql: Psql, withPasswords = false): Promise<Role[]> {
  const password = withPasswords ? ", (SELECT rolpassword FROM pg_authid WHERE oid = r.oid)" : "";
  const rows = await psql.rows(`
    SELECT rolname, ${ROLE_FLAGS.map(([, , column]) => column).join(", ")}, rolconnlimit, rolconfig,
      ${expiryOf("rolvaliduntil")} AS expiry,
      to_json(array(SELECT DISTINCT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = r.oid)) AS groups
      ${password}
    FROM pg_roles r`);
  return rows.map((row) => ({
    name: row.rolname ?? "",
    flags: Object.fromEntries(ROLE_FLAGS.map(([, , column, key]) => [key, row[column] === "t"])),
    connections: Number(row.rolconnlimit),
    groups: JSON.parse(row.groups ?? "[]"),
    expiry: row.expiry ?? "",
    variables: row.rolconfig ?? "",
    password: row.rolpassword,
  }));
}

export async function findRole(psql: Psql, name: string, withPassword = false): Promise<Role | undefined> {
  return (await listRoles(psql, withPassword)).find((role) => role.name === name);
}

/** Sets what `settings` has, and leaves the rest. */
export async function writeRole(
  psql: Psql,
  verb: "CREATE" | "ALTER",
  name: string,
  settings: RoleSettings,
): Promise<true> {
  const { rolepassword, connlimit, valid_until, groups = [] } = settings;
  const role = identifier(name);
  const options = [
    ...ROLE_FLAGS.map(([key, word]) =>
      settings[key] === undefined ? "" : ` ${settings[key] ? "" : "NO"}${word}`,
    ),
    connlimit === undefined ? "" : ` CONNECTION LIMIT ${connlimit}`,
    clause("VALID UNTIL", valid_until, literal),
    rolepassword === undefined ? "" : ` PASSWORD ${await passwordSql(psql, name, rolepassword, settings)}`,
  ].join("");
  return psql.transaction([
    ...(verb === "CREATE" || options ? [`${verb} ROLE ${role}${options}`] : []),
    ...groups.map((group) => `GRANT ${identifier(group)} TO ${role}`),
  ]);
}

async function passwordSql(psql: Psql, role: string, password: string, { encrypted }: RoleSettings) {
  if (password === "") return "NULL";
  // An MD5 hash can't log in where the server asks for SCRAM, so the server's own choice is the default.
  const chosen = encrypted ?? (await psql.value("current_setting('password_encryption')"));
  return literal(hashPassword(role, password, chosen === "scram-sha-256" ? chosen : "md5"));
}

export function dropRole(psql: Psql, name: string): Promise<true> {
  return psql.execute(`DROP ROLE ${identifier(name)}`);
}
