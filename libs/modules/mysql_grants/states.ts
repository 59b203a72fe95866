import { type StateModule, text } from "../../execution/index.ts";
import * as my from "../../host/mysql/index.ts";
import { offByDefault } from "../../host/programs/index.ts";
import { definePlannedState } from "../common/planned-state.ts";

const params = { name: text, ...my.grantParams, ...my.connectionParams };

function describe({ grant, database, user, host }: my.GrantRequest): string {
  return `Grant ${grant.shown} on ${database.shown} to ${user}@${host}`;
}

const present = definePlannedState({
  doc: "Makes sure that a MySQL account has privileges on a database or table.",
  ...my.argumentRules,
  params: { ...params, revoke_first: offByDefault, ssl_option: my.tlsParam },
  async plan(named, context) {
    const mysql = new my.Mysql(context, named);
    const statements = await my.grantStatements(mysql, named);
    if (statements.length === 0) return `${describe(named)} is already present`;
    return {
      due: `MySQL grant ${named.name} is set to be created`,
      done: `${describe(named)} has been added`,
      changes: new Map([[named.name, "Present"]]),
      run: () => mysql.execute(...statements),
    };
  },
});

const absent = definePlannedState({
  doc: "Makes sure that a MySQL account has none of these privileges on a database or table.",
  ...my.argumentRules,
  params,
  async plan(named, context) {
    const mysql = new my.Mysql(context, named);
    const statements = await my.revokeStatements(mysql, named);
    if (statements.length === 0) return `${describe(named)} is not present, so it cannot be revoked`;
    return {
      due: `MySQL grant ${named.name} is set to be revoked`,
      done: `${describe(named)} has been revoked`,
      changes: new Map([[named.name, "Absent"]]),
      run: () => mysql.execute(...statements),
    };
  },
});

export const states: StateModule = { present, absent };
