import type { Kysely, RawBuilder } from "kysely";

/** A database or a transaction. The tables are reached through SQL, so kysely needs no types for them. */
export type Db = Kysely<unknown>;

export interface Database {
  readonly db: Db;
  /** Takes, or confirms, the right to project. It rejects when the database doesn't answer. */
  lead(): Promise<boolean>;
  /** Does what a server's autovacuum would. */
  tidy?(): Promise<void>;
  /** Ends every query in progress. */
  close(): Promise<void>;
}

export async function rowsOf<Row>(db: Db, query: RawBuilder<Row>): Promise<Row[]> {
  return (await query.execute(db)).rows;
}

/** Trying again can't help; the message says what will. */
export class UnusableDatabaseError extends Error {
  override name = "UnusableDatabaseError";
}

/** A host with several addresses fails with an error for each, and no message of its own. */
export function messageOf(error: unknown): string {
  const cause: unknown = error instanceof AggregateError ? error.errors[0] : error;
  return cause instanceof Error ? cause.message : String(cause);
}

export function sqlStateOf(error: unknown): string | undefined {
  return error instanceof Error && "severity" in error && "code" in error ? String(error.code) : undefined;
}

/**
 * Whether the rows themselves are at fault, so that sending them again would fail again. Whatever else goes
 * wrong, a full disk or a missing table included, counts as an outage.
 */
export function isRefusal(error: unknown): error is Error {
  // Too large or too deep to be written out.
  if (error instanceof RangeError) return true;
  const state = sqlStateOf(error) ?? "";
  if (state === "XX000") return /invalid memory alloc request size/.test((error as Error).message);
  // The classes of bad data, broken constraints and exceeded limits.
  return /^(22|23|54)/.test(state);
}

export async function withinTime<T>(work: Promise<T>, limitMs: number): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`no answer in ${limitMs / 1000} s`)), limitMs);
  });
  try {
    return await Promise.race([work, late]);
  } finally {
    clearTimeout(timer);
  }
}
