import { afterAll, beforeAll } from "vitest";
import { readCursor } from "../../../services/jobcache/database/cursor.ts";
import type { Database } from "../../../services/jobcache/database/database.ts";
import { JOB_TABLES } from "../../../services/jobcache/database/migrations.ts";
import { openPostgres } from "../../../services/jobcache/database/postgres.ts";
import { migrate } from "../../../services/jobcache/database/schema.ts";
import { commitBatch, type FedEntry } from "../../../services/jobcache/projection/batch.ts";
import { query, TestPostgres } from "../../support/postgres.ts";
import type { Said } from "./events.ts";

/** A history on PostgreSQL that a test file projects into by itself, with no log and no service. */

export const START = Date.UTC(2026, 0, 1);
export const timeOf = (sequence: number): number => (START * 1000 + sequence * 1_000_001) / 1000;

/** These two are set once the file's tests begin. */
export let url: string;
export let database: Database;

export function useHistory(): void {
  let postgres: TestPostgres;
  beforeAll(async () => {
    postgres = await TestPostgres.create();
    url = await postgres.createDatabase();
    database = await openPostgres(url);
    await migrate(database.db);
  });
  afterAll(async () => {
    await database?.close();
    await postgres?.remove();
  });
}

export async function empty(): Promise<void> {
  const tables = [
    ...JOB_TABLES,
    "minions",
    "grains",
    "presence",
    "set_aside",
    "audit",
    "reactions",
    "cursor",
  ];
  const deletes = tables.map((table) => `delete from brine_private.${table};`).join("");
  await query(url, `${deletes} insert into brine_private.cursor default values`);
}

export function entriesOf(events: readonly Said[], after = 0): FedEntry[] {
  return events.map((said, at) => {
    const sequence = after + at + 1;
    return { sequence, time: timeOf(sequence), subject: `subject.${said.name}`, ...said };
  });
}

export async function projectEntries(entries: readonly FedEntry[]): Promise<void> {
  await commitBatch(database.db, await readCursor(database.db), entries);
}

/** As the log's next events. */
export async function project(...events: Said[]): Promise<void> {
  await projectEntries(entriesOf(events, (await readCursor(database.db)).sequence));
}
