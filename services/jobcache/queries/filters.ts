import { type RawBuilder, sql } from "kysely";
import { compileGlob } from "../../../libs/python/index.ts";
import { timestamp } from "../database/bulk.ts";
import { cleanText } from "../database/clean.ts";

/** Whether one of the globs matches one of the texts. No globs match everything. */
export function matcherOf(
  globs: readonly string[] = [],
): (texts: readonly (string | undefined)[]) => boolean {
  const tests = globs.map(compileGlob);
  return (texts) =>
    tests.length === 0 || texts.some((text) => text !== undefined && tests.some((test) => test(text)));
}

/** Lets the database pass over most rows. It admits too many, since LIKE has no classes and lists are joined. */
export function mayMatch(column: string, globs: readonly string[]): RawBuilder<unknown> {
  const patterns = globs.map((glob) => `%${cleanText(glob).replace(/\[.*\]|[*?%_\\]/gs, "%")}%`);
  return sql`${sql.id(column)} like any (${patterns}::text[])`;
}

export function between(
  column: string,
  from: number | undefined,
  to: number | undefined,
): RawBuilder<unknown>[] {
  return [
    ...(from === undefined ? [] : [sql`${sql.id(column)} >= ${timestamp(from)}`]),
    ...(to === undefined ? [] : [sql`${sql.id(column)} <= ${timestamp(to)}`]),
  ];
}
