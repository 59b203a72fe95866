import { type ExecutionContext, ExecutionError, NotThereError } from "../../execution/index.ts";
import { type Dict, dict, type Value } from "../../python/index.ts";
import { readBounded } from "../files/index.ts";
import { optionalText } from "../programs/index.ts";
import { fetchSource, parseLocation } from "../sources/index.ts";
import { identifier, literal, type Mysql } from "./client.ts";

export const charsetParams = { character_set: optionalText, collate: optionalText };

export type Charset = { character_set?: string; collate?: string };

export async function findDatabase(mysql: Mysql, name: string): Promise<Required<Charset> | undefined> {
  const [row] = await mysql.rows(
    `SELECT default_character_set_name AS charset, default_collation_name AS collation_name
     FROM information_schema.schemata
     WHERE schema_name = ${literal(name)} AND (@@lower_case_table_names OR BINARY schema_name = ${literal(name)})`,
  );
  return row && { character_set: row.get("charset") ?? "", collate: row.get("collation_name") ?? "" };
}

export function writeDatabase(mysql: Mysql, verb: "CREATE" | "ALTER", name: string, given: Charset) {
  const charset = given.character_set ? ` CHARACTER SET ${literal(given.character_set)}` : "";
  const collation = given.collate ? ` COLLATE ${literal(given.collate)}` : "";
  return mysql.execute(`${verb} DATABASE ${identifier(name)}${charset}${collation}`);
}

export function dropDatabase(mysql: Mysql, name: string): Promise<true> {
  if (name === "mysql")
    throw new ExecutionError("The database mysql holds the server's accounts, and is never dropped.");
  return mysql.execute(`DROP DATABASE ${identifier(name)}`);
}

export async function readScript(source: string, saltenv: string | undefined, context: ExecutionContext) {
  const path = await fetchSource(source, { saltenv }, context);
  if (!path) throw new NotThereError(`File ${parseLocation(source, "base").shown} does not exist`);
  return readBounded(path);
}

/** Runs a user's SQL. The report is of its last result, or else of the rows that its last statement changed. */
export async function runUserSql(mysql: Mysql, database: string, sql: string | Uint8Array): Promise<Dict> {
  const started = performance.now();
  const [, delimiter = ";"] = [...String(Buffer.from(sql)).matchAll(/^\s*DELIMITER +(\S+)/gim)].at(-1) ?? [];
  const count = `\n${delimiter}\nSELECT ROW_COUNT() AS affected\n`;
  const script = Buffer.concat([Buffer.from(sql), Buffer.from(count)]);
  const results = await mysql.with({ connection_db: database }).script(script);
  const seconds = (performance.now() - started) / 1000;
  const affected = Math.max(0, Number(results.pop()?.[0]?.get("affected") ?? 0));
  const human = seconds < 0.2 ? `${(seconds * 1000).toFixed(1)}ms` : `${seconds.toFixed(2)}s`;
  const time = { "query time": dict({ human, raw: seconds.toFixed(5) }) };
  const rows = results.at(-1);
  if (!rows) return dict({ ...time, "rows affected": affected });
  const values: Value[] = rows.map((row) => [...row.values()]);
  return dict({
    ...time,
    "rows returned": rows.length,
    columns: [...(rows[0]?.keys() ?? [])],
    results: values,
  });
}
