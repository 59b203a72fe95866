import { type RawBuilder, sql } from "kysely";
import { isLiteralGlob } from "../../../libs/python/index.ts";
import { milliseconds } from "../database/bulk.ts";
import { cleanText } from "../database/clean.ts";
import { type Db, rowsOf } from "../database/database.ts";
import { SHARED_KEY, searchKey } from "../database/search-keys.ts";
import { between, matcherOf, mayMatch } from "./filters.ts";

/**
 * Turns a filter into a condition that an index serves: the stored keys that match, and the times of their first
 * and last rows. A filter that matches little or nothing then reads little, however long the history is.
 */

/** With more keys than this to look through, a filter reads the rows instead. */
const MAX_KEYS = 1000;

export interface Listed {
  readonly table: string;
  /** The column that orders its listing. */
  readonly time: string;
}

/** An index on a key, and then on the time. */
export interface KeyIndex extends Listed {
  readonly key: RawBuilder<unknown>;
}

/** A test that no row outside these times passes. */
export interface Narrowed {
  readonly test: RawBuilder<unknown>;
  readonly from: number;
  readonly to: number;
}

export const atAnyTime = (test: RawBuilder<unknown>): Narrowed => ({ test, from: -Infinity, to: Infinity });

export const indexOn = (listed: Listed, column: string): KeyIndex => ({
  ...listed,
  key: sql.raw(searchKey(column)),
});

/** The stored keys that begin with one of the prefixes, at one descent of the index each. Nothing if too many. */
export async function keysStarting(
  db: Db,
  { table, key }: KeyIndex,
  prefixes: readonly string[],
): Promise<string[] | undefined> {
  if (prefixes.length === 0) return [];
  const first = (test: string) =>
    sql`(select ${key} from ${sql.id("brine_private", table)} where ${key} ${sql.raw(test)} order by 1 limit 1)`;
  const rows = await rowsOf(
    db,
    sql<{ found: string }>`
      with recursive walk (prefix, found) as (
        select prefix, ${first(">= prefix")} from unnest(${prefixes}::text[]) as prefix
        union all
        select prefix, ${first("> found")} from walk where starts_with(found, prefix)
      )
      select found from walk where starts_with(found, prefix) limit ${MAX_KEYS + 1}`,
  );
  return rows.length > MAX_KEYS ? undefined : rows.map(({ found }) => found);
}

/** Those of the keys that have rows, and the times that these span. Nothing if none has. */
export async function spanOf(
  db: Db,
  { table, time, key }: KeyIndex,
  keys: readonly string[],
): Promise<{ keys: string[]; from: number; to: number } | undefined> {
  // Asked with an equality, the planner may search the index on time alone for a key that it takes to be common.
  const nearest = (test: string, direction: string) => sql`lateral (
    select ${key} as found, ${milliseconds(time)} as ms from ${sql.id("brine_private", table)}
    where ${key} ${sql.raw(test)} asked order by 1 ${sql.raw(direction)}, ${sql.id(time)} ${sql.raw(direction)} limit 1)`;
  const [span] = await rowsOf(
    db,
    sql<{ keys: string[]; from: number; to: number }>`
      select array_agg(asked) as keys, min(oldest.ms) as "from", max(newest.ms) as "to"
      from unnest(${[...new Set(keys)]}::text[]) as asked, ${nearest(">=", "asc")} as oldest, ${nearest("<=", "desc")} as newest
      where oldest.found = asked having count(*) > 0`,
  );
  return span;
}

/** The rows that have one of these keys and pass `also`. Nothing if no row has one. */
export async function withKeys(
  db: Db,
  index: KeyIndex,
  keys: readonly string[],
  also: RawBuilder<unknown> = sql`true`,
): Promise<Narrowed | undefined> {
  const span = await spanOf(db, index, keys);
  // For a list of one, the planner knows that the index gives the rows in order.
  return span && { ...span, test: sql`${index.key} in (${sql.join(span.keys)}) and ${also}` };
}

export function anyOf({ time }: Listed, choices: readonly (Narrowed | undefined)[]): RawBuilder<unknown> {
  const possible = choices.filter((choice) => choice !== undefined);
  if (possible.length === 0) return sql`false`;
  const tests = possible.map(({ test }) => test);
  const from = Math.min(...possible.map((choice) => choice.from));
  const to = Math.max(...possible.map((choice) => choice.to));
  const period = Number.isFinite(from) ? between(time, from, to) : [];
  return sql.join([sql`(${sql.join(tests, sql` or `)})`, ...period], sql` and `);
}

async function matchingIn(
  db: Db,
  listed: Listed,
  column: string,
  globs: readonly string[],
): Promise<Narrowed | undefined> {
  const index = indexOn(listed, column);
  const cleaned = globs.map(cleanText);
  const prefixes = cleaned.flatMap((glob) => (isLiteralGlob(glob) ? [] : glob.replace(/[*?[].*/s, "")));
  const stored = await keysStarting(db, index, [...new Set(prefixes)]);
  const test = mayMatch(column, globs);
  if (!stored) return atAnyTime(test);
  const matches = matcherOf(cleaned);
  const keys = [SHARED_KEY, ...cleaned.filter(isLiteralGlob), ...stored.filter((key) => matches([key]))];
  return withKeys(db, index, keys, sql`(${index.key} <> ${SHARED_KEY} or ${test})`);
}

/** Holds for each row in which a glob matches one of the columns, or an item of it, and for a few others. */
export async function narrowTo(
  db: Db,
  listed: Listed,
  columns: readonly string[],
  globs: readonly string[] = [],
): Promise<RawBuilder<unknown>> {
  if (globs.length === 0) return sql`true`;
  const choices = [];
  for (const column of columns) choices.push(await matchingIn(db, listed, column, globs));
  return anyOf(listed, choices);
}
