import { type RawBuilder, sql } from "kysely";
import { isOwnJob, namesFunction, permittingGrants } from "../../../libs/access/index.ts";
import type { StoredJob, View } from "../../../libs/protocol/index.ts";
import { cleanText, keyText } from "../database/clean.ts";
import { type Db, rowsOf } from "../database/database.ts";
import { SHARED_KEY } from "../database/search-keys.ts";
import { anyOf, atAnyTime, indexOn, keysStarting, withKeys } from "./narrowing.ts";
import { JOBS } from "./stored-job.ts";

type Grant = View["grants"][number];

/** Lets the database pass over others' jobs with a function that no grant names, or more minions than any has. */
export async function mayBeVisible(db: Db, view: View | undefined): Promise<RawBuilder<unknown>> {
  if (!view) return sql`true`;
  const own = await withKeys(db, indexOn(JOBS, "user"), [cleanText(view.user), SHARED_KEY]);
  const most = Math.max(0, ...view.grants.map(({ minions }) => minions?.length ?? Infinity));
  const fits = Number.isFinite(most) ? sql`minions <= ${most}` : sql`true`;
  const byFunction = indexOn(JOBS, "fun");
  // A key with U+FFFD may stand for another text.
  const named = (await keysStarting(db, byFunction, [""]))?.filter(
    (fun) => fun === SHARED_KEY || fun.includes("\uFFFD") || namesFunction(view, fun),
  );
  return anyOf(JOBS, [own, named ? await withKeys(db, byFunction, named, fits) : atAnyTime(fits)]);
}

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
