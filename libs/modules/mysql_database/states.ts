import { type StateModule, text } from "../../execution/index.ts";
import * as my from "../../host/mysql/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { creation, definePlannedState, removal } from "../common/planned-state.ts";

const params = { name: text, ...my.connectionParams };

/** Current servers show `utf8` as `utf8mb3`. */
const spelling = (name: string) => name.toLowerCase().replace(/^utf8(?=_|$)/, "utf8mb3");

const present = definePlannedState({
  doc: "Makes sure that a MySQL database exists, with the given character set and collation.",
  ...my.argumentRules,
  params: { ...params, ...my.charsetParams },
  async plan(named, context) {
    const { name } = named;
    const mysql = new my.Mysql(context, named);
    const found = await my.findDatabase(mysql, name);
    if (!found) return creation("Database", name, () => my.writeDatabase(mysql, "CREATE", name, named));
    const changes: Dict = new Map();
    for (const key of ["collate", "character_set"] as const) {
      const [before, now] = [found[key], named[key]];
      if (now && spelling(now) !== spelling(before)) changes.set(key, dict({ before, now }));
    }
    if (changes.size === 0) return `Database ${name} is already present`;
    return {
      due: `Database ${name} is going to be updated`,
      done: `Database ${name} has been updated`,
      changes,
      run: () => my.writeDatabase(mysql, "ALTER", name, named),
    };
  },
});

const absent = definePlannedState({
  doc: "Makes sure that a MySQL database doesn't exist.",
  ...my.argumentRules,
  params,
  async plan(named, context) {
    const { name } = named;
    const mysql = new my.Mysql(context, named);
    const exists = (await my.findDatabase(mysql, name)) !== undefined;
    return removal(`Database ${name}`, name, exists, () => my.dropDatabase(mysql, name));
  },
});

export const states: StateModule = { present, absent };
