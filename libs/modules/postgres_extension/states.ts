import type { StateModule } from "../../execution/index.ts";
import * as pg from "../../host/postgres/index.ts";
import { definePlannedState, removal } from "../common/planned-state.ts";
import { objectParams, psqlOf } from "../common/postgres.ts";

const present = definePlannedState({
  doc: "Makes sure that a PostgreSQL database has an extension, in the given schema and version.",
  params: { ...objectParams, ...pg.extensionParams },
  async plan(named, context) {
    const { name } = named;
    const psql = psqlOf(named, context);
    const installed = await pg.findObject(psql, "extension", name);
    const statements = pg.extensionStatements(name, installed, named);
    if (statements.length === 0) return `Extension ${name} is already present`;
    const outcome = installed ? "Upgraded" : "Installed";
    return {
      due: `Extension ${name} is set to be ${outcome.toLowerCase()}`,
      done: `The extension ${name} has been ${outcome.toLowerCase()}`,
      changes: new Map([[name, outcome]]),
      run: () => psql.transaction(statements),
    };
  },
});

const absent = definePlannedState({
  doc: "Makes sure that a PostgreSQL database lacks an extension.",
  params: { ...objectParams, ...pg.dropExtensionParams },
  async plan(named, context) {
    const { name, cascade } = named;
    const psql = psqlOf(named, context);
    const exists = (await pg.listObjects(psql, "extension")).has(name);
    return removal(`Extension ${name}`, name, exists, () => pg.dropObject(psql, "extension", name, cascade));
  },
});

export const states: StateModule = { present, absent };
