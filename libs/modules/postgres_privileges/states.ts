import type { StateModule } from "../../execution/index.ts";
import * as pg from "../../host/postgres/index.ts";
import { offByDefault } from "../../host/programs/index.ts";
import { definePlannedState, type Step } from "../common/planned-state.ts";
import { objectParams, psqlOf } from "../common/postgres.ts";

const params = { ...objectParams, ...pg.privilegeParams, prepend: pg.schemaParam };

function step(request: pg.PrivilegeRequest, outcome: "Present" | "Absent", run: Step["run"]): Step {
  const { name, privileges, object_name } = request;
  const subject = `The privilege(s): ${privileges?.join(",") || object_name}`;
  const deed = `${outcome === "Present" ? "granted to" : "revoked from"} ${name}`;
  const changes = new Map([[name, outcome]]);
  return { due: `${subject} are set to be ${deed}`, done: `${subject} have been ${deed}`, changes, run };
}

const present = definePlannedState({
  doc: "Makes sure that a PostgreSQL role has privileges on an object, or is a member of a group.",
  params: { ...params, grant_option: offByDefault },
  async plan(named, context) {
    const psql = psqlOf(named, context);
    const statements = await pg.grantStatements(psql, named);
    if (statements.length === 0) return "The requested privilege(s) are already set";
    return step(named, "Present", () => psql.transaction(statements));
  },
});

const absent = definePlannedState({
  doc: "Makes sure that a PostgreSQL role has none of these privileges on an object, or isn't in a group.",
  params,
  async plan(named, context) {
    const psql = psqlOf(named, context);
    const statements = await pg.revokeStatements(psql, named);
    if (statements.length === 0) return "The requested privilege(s) are not set so cannot be revoked";
    return step(named, "Absent", () => psql.transaction(statements));
  },
});

export const states: StateModule = { present, absent };
