import { type RawBuilder, sql } from "kysely";
import { keyText } from "../database/clean.ts";
import { type Db, rowsOf } from "../database/database.ts";
import { between, matcherOf, mayMatch } from "./filters.ts";
import { spanOf } from "./narrowing.ts";

const RUNS = { table: "runs", time: "published_at", key: sql`minion` };
/** The runs of so few minions are read, newest first. More are looked for on each job's roster. */
const FEW_MINIONS = 16;
/** About as many are read in the time that it takes to look one up. */
const RUNS_PER_DESCENT = 10;

/**
 * Gives a condition on jobs, which the newest `size` that are wanted pass, and no job that isn't.
 * `period` tests only `published_at` and `jid`.
 */
export type Pager = (period: RawBuilder<unknown>, size: number) => RawBuilder<unknown>;

/** The jobs that pass `condition` and, if there are globs, have a minion on their roster that one matches. */
export async function jobsWith(
  db: Db,
  condition: RawBuilder<unknown>,
  globs: readonly string[] = [],
): Promise<Pager> {
  if (globs.length === 0) return (period) => sql`${condition} and ${period}`;
  const span = await spanOf(db, RUNS, await idsMatching(db, globs));
  if (!span) return () => sql`false`;
  const ids = sql`${span.keys}::text[]`;
  if (span.keys.length > FEW_MINIONS) {
    const spanned = sql.join(between("published_at", span.from, span.to), sql` and `);
    const roster = sql`select from brine_private.runs where jid = jobs.jid`;
    // Left to itself, the planner may descend the index for every id and every job. `|| ''` has it read the roster.
    return (period) => sql`${condition} and ${period} and ${spanned} and case
      when minions < ${RUNS_PER_DESCENT * span.keys.length} then exists (${roster} and minion || '' = any (${ids}) offset 0)
      else exists (${roster} and minion = any (${ids})) end`;
  }
  return (period, size) => sql`jid = any (array(
    select jid from unnest(${ids}) as asked, lateral (
      select jid, published_at from brine_private.runs
      where minion = asked and ${period}
        and exists (select from brine_private.jobs where jid = runs.jid and ${condition})
      order by published_at desc, jid desc limit ${size}
    ) as run
    group by published_at, jid order by published_at desc, jid desc limit ${size}))`;
}

/** Among the ids that were ever accepted. A roster may also name others, so each glob stands for itself too. */
async function idsMatching(db: Db, globs: readonly string[]): Promise<string[]> {
  const matches = matcherOf(globs);
  const known = await rowsOf(
    db,
    sql<{ minion: string }>`select minion from brine_private.minions where ${mayMatch("minion", globs)}`,
  );
  return [...globs.map(keyText), ...known.map(({ minion }) => minion).filter((id) => matches([id]))];
}
