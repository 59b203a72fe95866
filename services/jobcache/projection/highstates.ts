import { sql } from "kysely";
import { rowSource, type Statement } from "../database/bulk.ts";
import type { TakenReturn } from "./job-rows.ts";

const FUNCTIONS = new Set(["state.highstate", "state.apply", "state.test"]);

/** Notes the returns of highstates, even those that didn't compile. Their jobs' rows must have been written. */
export function highstateStatement(returns: readonly TakenReturn[]): Statement {
  const rows = returns
    .filter(({ job }) => FUNCTIONS.has(job.fun))
    .map(({ job: { jid }, minion }) => ({ jid, minion }));
  if (rows.length === 0) return undefined;
  return sql`insert into brine_private.highstates (jid, minion, published_at)
    select jobs.jid, minion, published_at
    from (${rowSource({ jid: "text", minion: "text" }, rows)}) as returned
      join brine_private.jobs on jobs.jid = returned.jid
    where fun = 'state.highstate' or calls #> '{0,args,0}' is null and calls #> '{0,kwargs,mods}' is null`;
}
