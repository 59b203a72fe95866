import { ExecutionError, type StateModule } from "../../execution/index.ts";
import * as pg from "../../host/postgres/index.ts";
import { offByDefault } from "../../host/programs/index.ts";
import { creation, definePlannedState, removal } from "../common/planned-state.ts";
import { objectParams, psqlOf } from "../common/postgres.ts";

/** `en_US.UTF-8` and `en_US.utf8` are one locale. */
const spelling = (locale = "") => locale.replace(/\..*/, (codeset) => codeset.toLowerCase().replace("-", ""));

const present = definePlannedState({
  doc: "Makes sure that a PostgreSQL database exists, with the given owner, tablespace, encoding and locale.",
  params: { ...objectParams, ...pg.databaseParams, owner_recurse: offByDefault },
  async plan(named, context) {
    const { name, encoding, lc_collate, lc_ctype, owner_recurse } = named;
    const psql = psqlOf(named, context);
    const found = await pg.findObject(psql, "database", name);
    if (!found) return creation("Database", name, () => pg.createDatabase(psql, name, named));
    const isWrong = {
      Encoding:
        encoding &&
        encoding !== found.Encoding &&
        (await psql.value(`pg_encoding_to_char(pg_char_to_encoding(${pg.literal(encoding)}))`)) !==
          found.Encoding,
      Collate: lc_collate && spelling(lc_collate) !== spelling(found.Collate),
      Ctype: lc_ctype && spelling(lc_ctype) !== spelling(found.Ctype),
    };
    const wrong = Object.entries(isWrong).flatMap(([key, differs]) =>
      differs ? `${key} is ${found[key]}` : [],
    );
    if (wrong.length > 0) {
      throw new ExecutionError(
        `Database ${name} has wrong parameters, which only making it anew can change: ${wrong.join(", ")}.`,
      );
    }
    const owner = named.owner === found.Owner ? undefined : named.owner;
    const tablespace = named.tablespace === found.Tablespace ? undefined : named.tablespace;
    if (!owner && !tablespace) return `Database ${name} is already present`;
    return {
      due: `Database ${name} exists, but parameters need to be changed`,
      done: `Parameters for database ${name} have been changed`,
      changes: new Map([[name, "Parameters changed"]]),
      run: () => pg.alterDatabase(psql, name, { owner, owner_recurse, tablespace }),
    };
  },
});

const absent = definePlannedState({
  doc: "Makes sure that a PostgreSQL database doesn't exist. It ends the database's sessions.",
  params: objectParams,
  async plan(named, context) {
    const { name } = named;
    const psql = psqlOf(named, context);
    const databases = await pg.listObjects(psql, "database");
    return removal(`Database ${name}`, name, databases.has(name), () => pg.dropDatabase(psql, name));
  },
});

export const states: StateModule = { present, absent };
