import { sql } from "kysely";
import type { StoredJob } from "../../../libs/protocol/index.ts";
import { milliseconds } from "./bulk.ts";

/** A job's first kill order, as its row holds it. */
export const KILL_FIELDS = sql`kill_ordered_by, ${milliseconds("kill_ordered_at")} as kill_ordered_at`;

export interface KillFields {
  kill_ordered_by: string | null;
  kill_ordered_at: number | null;
}

export function readKill({ kill_ordered_by: user, kill_ordered_at: at }: KillFields): StoredJob["kill"] {
  return user === null || at === null ? undefined : { user, at };
}
