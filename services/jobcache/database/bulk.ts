import { setImmediate } from "node:timers/promises";
import { type RawBuilder, sql } from "kysely";
import { cleanJson } from "./clean.ts";
import type { Db } from "./database.ts";

/** Many rows in one statement: a list for each column, which the server reads faster than one for each row. */

interface FieldTypes {
  text: string;
  integer: number;
  bigint: number;
  float8: number;
  boolean: boolean;
  /** Milliseconds since 1970. */
  time: number;
  /** JSON text. */
  jsonb: string;
  bytea: Uint8Array;
}

export type Columns = Readonly<Record<string, keyof FieldTypes>>;
export type RowOf<C extends Columns> = { readonly [Name in keyof C]?: FieldTypes[C[Name]] | undefined };

export function timestamp(timeMs: number): RawBuilder<unknown> {
  return sql`to_timestamp(${timeMs}::float8 / 1000)`;
}

/** Reads a timestamp column as the very number that was stored, to the microsecond. */
export function milliseconds(column: string): RawBuilder<number> {
  return sql`(extract(epoch from ${sql.ref(column)}) * 1000)::float8`;
}

/** An expression that gives the fields one after the other. */
function column(type: keyof FieldTypes, fields: readonly unknown[]): RawBuilder<unknown> {
  if (type === "text") return sql`json_array_elements_text(${cleanJson(JSON.stringify(fields))}::text::json)`;
  if (type === "time") return sql`to_timestamp(${column("float8", fields)} / 1000)`;
  if (type === "bytea") return bytesColumn(fields);
  if (type === "jsonb") {
    // Each goes in a list, which tells JSON's null from SQL's.
    const lists = fields.map((field) => `[${field ?? ""}]`);
    return sql`jsonb_array_elements(${cleanJson(`[${lists.join(",")}]`)}::text::jsonb) -> 0`;
  }
  return sql`unnest(${`{${fields.map((field) => field ?? "null").join(",")}}`}::${sql.raw(type)}[])`;
}

/** The bytes of all rows travel together as one binary parameter. */
function bytesColumn(fields: readonly unknown[]): RawBuilder<unknown> {
  const blobs = fields.map((field) => (field instanceof Uint8Array ? field : undefined));
  const lengths = blobs.map((blob) => blob?.length);
  let next = 1;
  const starts = lengths.map((length = 0) => {
    next += length;
    return next - length;
  });
  const bytes = Buffer.concat(blobs.filter((blob) => blob !== undefined));
  return sql`substring(${bytes}::bytea from ${column("integer", starts)} for ${column("integer", lengths)})`;
}

/** A query that gives the rows, cleaned, under their columns' names. */
export function rowSource<C extends Columns>(columns: C, rows: readonly RowOf<C>[]): RawBuilder<unknown> {
  const selected = Object.entries(columns).map(([name, type]) => {
    const fields = rows.map((row) => row[name]);
    return sql`${column(type, fields)} as ${sql.id(name)}`;
  });
  return sql`select ${sql.join(selected)}`;
}

/** `undefined` when there is nothing to write. */
export type Statement = RawBuilder<unknown> | undefined;

/** With `key`, a row takes the place of the one that has the same values in those columns. */
export function insertion<C extends Columns>(
  table: string,
  columns: C,
  rows: readonly RowOf<C>[],
  key?: readonly (keyof C & string)[],
): Statement {
  if (rows.length === 0) return undefined;
  const names = Object.keys(columns);
  const changes = names
    .filter((name) => !key?.includes(name))
    .map((name) => `"${name}" = excluded."${name}"`);
  const onConflict = key ? `on conflict (${key.join(", ")}) do update set ${changes.join(", ")}` : "";
  return sql`insert into ${sql.id("brine_private", table)} (${sql.join(names.map((name) => sql.id(name)))})
    ${rowSource(columns, rows)} ${sql.raw(onConflict)}`;
}

/** Runs the statements in order. A generator builds each one while the server works on the one before. */
export async function writeAll(db: Db, statements: Iterable<Statement>): Promise<void> {
  let running: Promise<unknown> | undefined;
  try {
    for (const statement of statements) {
      if (!statement) continue;
      await running;
      running = statement.execute(db);
      // Long enough for it to be sent.
      await Promise.race([running, setImmediate()]);
    }
  } finally {
    await running;
  }
}
