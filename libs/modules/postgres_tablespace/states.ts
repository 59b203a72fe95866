import { realpath } from "node:fs/promises";
import { resolve } from "node:path";
import { ExecutionError, mapping, optional, type StateModule } from "../../execution/index.ts";
import { absolutePath } from "../../host/files/index.ts";
import * as pg from "../../host/postgres/index.ts";
import { optionalText } from "../../host/programs/index.ts";
import { dict, pythonStr } from "../../python/index.ts";
import { creation, definePlannedState, removal } from "../common/planned-state.ts";
import { objectParams, psqlOf } from "../common/postgres.ts";

const placeOf = (path: string) => realpath(path).catch(() => resolve(path));

const present = definePlannedState({
  doc: "Makes sure that a PostgreSQL tablespace exists in a folder, with the given owner and options.",
  params: { ...objectParams, directory: absolutePath, options: optional(mapping), owner: optionalText },
  async plan(named, context) {
    const { name, directory } = named;
    const psql = psqlOf(named, context);
    const found = await pg.findObject(psql, "tablespace", name);
    if (!found)
      return creation("Tablespace", name, () =>
        pg.createTablespace(psql, name, directory, named.owner, named.options),
      );
    const { Location = "", Owner, Opts = "" } = found;
    if ((await placeOf(Location)) !== (await placeOf(directory)))
      throw new ExecutionError(`Tablespace ${name} is in ${Location}. Only making it anew can move it.`);
    const owner = named.owner === Owner ? undefined : named.owner;
    const current = Opts.slice(1, -1).split(",");
    const options = new Map(
      [...(named.options ?? [])].filter((pair) => !current.includes(pair.map(pythonStr).join("="))),
    );
    if (!owner && options.size === 0) return `Tablespace ${name} is already present`;
    return {
      due: `Tablespace ${name} is set to be altered`,
      done: `Tablespace ${name} has been altered`,
      changes: new Map([[name, dict({ owner, options: options.size > 0 ? options : undefined })]]),
      run: () => pg.alterTablespace(psql, name, { new_owner: owner, set_option: options }),
    };
  },
});

const absent = definePlannedState({
  doc: "Makes sure that a PostgreSQL tablespace doesn't exist. It fails on one that isn't empty.",
  params: objectParams,
  async plan(named, context) {
    const { name } = named;
    const psql = psqlOf(named, context);
    const exists = (await pg.listObjects(psql, "tablespace")).has(name);
    return removal(`Tablespace ${name}`, name, exists, () => pg.dropObject(psql, "tablespace", name));
  },
});

export const states: StateModule = { present, absent };
