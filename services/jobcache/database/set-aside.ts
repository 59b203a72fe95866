import { sql } from "kysely";
import type { Cursor } from "../../../libs/bus/index.ts";
import type { SetAsideEvent } from "../../../libs/protocol/index.ts";
import { insertion, milliseconds, writeAll } from "./bulk.ts";
import { type Db, rowsOf } from "./database.ts";

const COLUMNS = { logged_at: "time", sequence: "bigint", subject: "text", problem: "text" } as const;
const LISTED_EVENTS = 20;

export function setAsideEvent({ sequence, time }: Cursor, subject: string, problem: string): SetAsideEvent {
  return { sequence, time, subject, problem: problem.slice(0, 500) };
}

export function storeSetAside(db: Db, events: readonly SetAsideEvent[]): Promise<void> {
  const rows = events.map((event) => ({ ...event, logged_at: event.time }));
  return writeAll(db, [insertion("set_aside", COLUMNS, rows, ["logged_at", "sequence"])]);
}

export interface SetAsideSummary {
  readonly setAside: number;
  /** The latest few, newest first. */
  readonly setAsideEvents: SetAsideEvent[];
}

export async function readSetAside(db: Db): Promise<SetAsideSummary> {
  const rows = await rowsOf(
    db,
    sql<SetAsideEvent & { total: number }>`
      select sequence::float8, ${milliseconds("logged_at")} as time, subject, problem,
        (select count(*)::integer from brine_private.set_aside) as total
      from brine_private.set_aside order by logged_at desc limit ${LISTED_EVENTS}`,
  );
  return { setAside: rows[0]?.total ?? 0, setAsideEvents: rows.map(({ total: _, ...event }) => event) };
}
