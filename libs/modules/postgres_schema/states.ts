import type { StateModule } from "../../execution/index.ts";
import * as pg from "../../host/postgres/index.ts";
import { optionalText } from "../../host/programs/index.ts";
import { dict } from "../../python/index.ts";
import { creation, definePlannedState, removal } from "../common/planned-state.ts";
import { psqlOf } from "../common/postgres.ts";

const params = { name: pg.sqlName, dbname: pg.sqlName, ...pg.stateConnectionParams };

const present = definePlannedState({
  doc: "Makes sure that a PostgreSQL database has a schema, with the given owner.",
  params: { ...params, owner: optionalText },
  async plan(named, context) {
    const { name, dbname, owner } = named;
    const psql = psqlOf(named, context);
    const found = await pg.findObject(psql, "schema", name);
    if (!found) {
      const done = `Schema ${name} has been created in database ${dbname}`;
      return { ...creation("Schema", name, () => pg.createSchema(psql, name, owner)), done };
    }
    if (!owner || owner === found.owner) return `Schema ${name} already exists in database ${dbname}`;
    return {
      due: `Schema ${name} is set to be given to ${owner}`,
      done: `Schema ${name} has been given to ${owner}`,
      changes: new Map([[name, dict({ owner })]]),
      run: () => psql.execute(`ALTER SCHEMA ${pg.identifier(name)} OWNER TO ${pg.identifier(owner)}`),
    };
  },
});

const absent = definePlannedState({
  doc: "Makes sure that a PostgreSQL database lacks a schema. It fails on one that isn't empty.",
  params,
  async plan(named, context) {
    const { name } = named;
    const psql = psqlOf(named, context);
    const schemas = await pg.listObjects(psql, "schema");
    return removal(`Schema ${name}`, name, schemas.has(name), () => pg.dropObject(psql, "schema", name));
  },
});

export const states: StateModule = { present, absent };
