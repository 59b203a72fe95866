import type { StateModule } from "../../execution/index.ts";
import * as pg from "../../host/postgres/index.ts";
import { definePlannedState, removal } from "../common/planned-state.ts";
import { objectParams, psqlOf } from "../common/postgres.ts";

const params = { ...objectParams, maintenance_db: pg.sqlName };

const present = definePlannedState({
  doc: "Makes sure that a PostgreSQL database has a procedural language.",
  params,
  async plan(named, context) {
    const { name } = named;
    const psql = psqlOf(named, context);
    if (await pg.findObject(psql, "language", name)) return `Language ${name} is already installed`;
    return {
      due: `Language ${name} is set to be installed`,
      done: `Language ${name} has been installed`,
      changes: new Map([[name, "Present"]]),
      run: () => pg.createLanguage(psql, name),
    };
  },
});

const absent = definePlannedState({
  doc: "Makes sure that a PostgreSQL database lacks a procedural language.",
  params,
  async plan(named, context) {
    const { name } = named;
    const psql = psqlOf(named, context);
    const languages = await pg.listObjects(psql, "language");
    return removal(`Language ${name}`, name, languages.has(name), () => pg.dropLanguage(psql, name));
  },
});

export const states: StateModule = { present, absent };
