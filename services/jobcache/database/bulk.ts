import { setImmediate } from "node:timers/promises";
import { type RawBuilder, sql } from "kysely";
import { cleanJson } from "./clean.ts";
import type { Db } from "./database.ts";

/** Many rows in one statement: a JSON array, with any bytes beside it in one binary parameter. */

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

/** A query that gives the rows, cleaned, under their columns' names. */
export function rowSource<C extends Columns>(columns: C, rows: readonly RowOf<C>[]): RawBuilder<unknown> {
  // Short keys, since the server parses and sorts them again for every row.
  const fields = Object.entries(columns).map(([name, type], at) => {
    const key = `c${at.toString(36)}`;
    return { name, type, key, lead: `,"${key}":` };
  });
  const blobs: Uint8Array[] = [];
  let blobBytes = 0;
  const records = rows.map((row) => {
    let record = "";
    for (const { name, type, key, lead } of fields) {
      const field = row[name];
      if (field === undefined) continue;
      record += record === "" ? lead.slice(1) : lead;
      if (typeof field === "string") {
        // JSON goes in a list, or its null would turn into SQL's.
        record += type === "jsonb" ? `[${field}]` : JSON.stringify(field);
      } else if (field instanceof Uint8Array) {
        record += `${blobBytes + 1},"${key}n":${field.length}`;
        blobs.push(field);
        blobBytes += field.length;
      } else {
        record += field;
      }
    }
    return `{${record}}`;
  });
  const bytes = Buffer.concat(blobs, blobBytes);
  const selected = fields.map(({ name, type, key }) => {
    if (type === "bytea")
      return sql`substring(${bytes}::bytea ${sql.raw(`from ${key} for ${key}n) as "${name}"`)}`;
    const read = type === "time" ? `to_timestamp(${key} / 1000)` : type === "jsonb" ? `${key} -> 0` : key;
    return sql.raw(`${read} as "${name}"`);
  });
  const declared = fields.map(({ type, key }) =>
    type === "bytea" ? `${key} integer, ${key}n integer` : `${key} ${type === "time" ? "float8" : type}`,
  );
  return sql`select ${sql.join(selected)}
    from jsonb_to_recordset(${cleanJson(`[${records.join(",")}]`)}::text::jsonb) as r (${sql.raw(declared.join(", "))})`;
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
