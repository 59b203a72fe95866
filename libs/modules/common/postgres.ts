import type { ExecutionContext, StateModule } from "../../execution/index.ts";
import * as pg from "../../host/postgres/index.ts";
import { offByDefault, optionalText } from "../../host/programs/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { creation, definePlannedState, removal } from "./planned-state.ts";

/** What most of PostgreSQL's states take. */
export const objectParams = { name: pg.sqlName, maintenance_db: optionalText, ...pg.stateConnectionParams };

export function psqlOf(named: Parameters<typeof pg.connectionOf>[0], context: ExecutionContext): pg.Psql {
  return new pg.Psql(context, pg.connectionOf(named));
}

/** Users and groups are both roles. Only a new user can log in by default. */
export function roleStates(kind: "User" | "Group"): StateModule {
  const noun = kind.toLowerCase();
  const present = definePlannedState({
    doc: `Makes sure that a PostgreSQL ${noun} exists, with the given attributes, password and groups.`,
    params: {
      ...objectParams,
      ...pg.roleParams,
      password: pg.rolePassword,
      default_password: optionalText,
      refresh_password: offByDefault,
    },
    async plan(named, context) {
      const { name, password, refresh_password } = named;
      const psql = psqlOf(named, context);
      const role = await pg.findRole(psql, name, password !== undefined && !refresh_password);
      // The role may be the one that connects, whose old password then no longer works.
      const unconfirmable = password !== undefined;
      if (!role) {
        const settings = {
          login: named.login ?? kind === "User",
          rolepassword: password ?? named.default_password,
        };
        const create = () => pg.writeRole(psql, "CREATE", name, { ...named, ...settings });
        return { ...creation(kind, name, create), unconfirmable };
      }
      const update = await differences(psql, role, named);
      const keepsPassword =
        password === undefined ||
        (!refresh_password && pg.passwordMatches(name, password, role.password ?? "", named.encrypted));
      const changes: Dict = dict({ ...update, password: keepsPassword ? undefined : true });
      if (changes.size === 0) return `${kind} ${name} is already present`;
      const secret = keepsPassword ? {} : { rolepassword: password, encrypted: named.encrypted };
      return {
        due: `${kind} ${name} is set to be updated`,
        done: `The ${noun} ${name} has been updated`,
        changes: new Map([[name, changes]]),
        unconfirmable,
        run: () => pg.writeRole(psql, "ALTER", name, { ...update, ...secret }),
      };
    },
  });
  const absent = definePlannedState({
    doc: `Makes sure that a PostgreSQL ${noun} doesn't exist.`,
    params: objectParams,
    async plan(named, context) {
      const { name } = named;
      const psql = psqlOf(named, context);
      const exists = (await pg.findRole(psql, name)) !== undefined;
      return removal(`${kind} ${name}`, name, exists, () => pg.dropRole(psql, name));
    },
  });
  return { present, absent };
}

async function differences(psql: pg.Psql, role: pg.Role, wanted: pg.RoleSettings): Promise<pg.RoleSettings> {
  const update: pg.RoleSettings = {};
  for (const [key, , , listed] of pg.ROLE_FLAGS)
    if (wanted[key] !== role.flags[listed]) update[key] = wanted[key];
  const { valid_until, groups = [] } = wanted;
  if (valid_until !== undefined) {
    const expiry = await psql.value(pg.expiryOf(`${pg.literal(valid_until)}::timestamptz`));
    if (expiry !== role.expiry) update.valid_until = valid_until;
  }
  const missing = groups.filter((group) => !role.groups.includes(group));
  if (missing.length > 0) update.groups = missing;
  return update;
}
