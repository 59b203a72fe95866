import type { StateModule } from "../../execution/index.ts";
import { initdb, initdbParams, isDataFolder } from "../../host/postgres/index.ts";
import { definePlannedState } from "../common/planned-state.ts";

const present = definePlannedState({
  doc: "Makes sure that a folder holds a PostgreSQL cluster's data, by running initdb if it doesn't.",
  params: initdbParams,
  async plan(named, context) {
    const subject = `Postgres data directory ${named.name}`;
    if (await isDataFolder(named.name)) return `${subject} is already present`;
    return {
      due: `${subject} is set to be initialized`,
      done: `${subject} has been initialized`,
      changes: new Map([[named.name, "Present"]]),
      run: () => initdb(context, named),
    };
  },
});

export const states: StateModule = { present };
