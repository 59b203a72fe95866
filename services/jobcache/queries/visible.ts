import { sql } from "kysely";
import { isOwnJob, permittingGrants } from "../../../libs/access/index.ts";
import type { StoredJob, View } from "../../../libs/protocol/index.ts";
import { keyText } from "../database/clean.ts";
import { type Db, rowsOf } from "../database/database.ts";

type Grant = View["grants"][number];

/** The jobs that a user may see; all of them for an operator, who has no view. Rosters stay in the database. */
export async function visibleAmong(
  db: Db,
  view: View | undefined,
  jobs: readonly StoredJob[],
): Promise<Set<StoredJob>> {
  if (!view) return new Set(jobs);
  const others = jobs.filter((job) => !isOwnJob(view, job));
  const needs = others.map((job) => ({
    job,
    byCall: job.calls.map((call) => permittingGrants(view.grants, call)),
  }));
  const inside = new Map<Grant, Set<string>>();
  for (const grant of view.grants) {
    const jids = needs.flatMap(({ job, byCall }) => (byCall.flat().includes(grant) ? job.jid : []));
    inside.set(
      grant,
      new Set(grant.minions && jids.length > 0 ? await within(db, jids, grant.minions) : jids),
    );
  }
  const visible = new Set(jobs);
  for (const { job, byCall } of needs) {
    const isCovered = byCall.every((grants) => grants.some((grant) => inside.get(grant)?.has(job.jid)));
    if (!isCovered) visible.delete(job);
  }
  return visible;
}

/** The jobs whose whole roster is among these minions. */
async function within(db: Db, jids: readonly string[], minions: readonly string[]): Promise<string[]> {
  const rows = await rowsOf(
    db,
    sql<{ jid: string }>`select jid from unnest(${jids}::text[]) as asked (jid) where not exists (
      select from brine_private.runs where runs.jid = asked.jid and minion <> all (${minions.map(keyText)}::text[]))`,
  );
  return rows.map(({ jid }) => jid);
}
