import { sql } from "kysely";
import type { JobEvent, LogEntry } from "../../../libs/protocol/index.ts";
import { type RowOf, rowSource, type Statement, timestamp } from "../database/bulk.ts";

const STEP_COLUMNS = {
  jid: "text",
  key: "text",
  state_id: "text",
  fun: "text",
  sls: "text",
  began_at: "time",
  ended_at: "time",
  result: "boolean",
  changed: "boolean",
  comment: "text",
} as const;

export function* stepStatements(entries: readonly LogEntry<JobEvent>[]): Generator<Statement> {
  yield* stepRows(entries);
  // An engine that keeps dying leaves its step without an end.
  for (const { event, time } of entries) {
    if (event.type === "concluded")
      yield sql`update brine_private.steps
        set ended_at = ${timestamp(time)}, result = false, comment = 'The orchestration ended before this step did.'
        where jid = ${event.jid} and ended_at is null`;
  }
}

/** A row for each step of an orchestration. Its first beginning and its first end count. */
function* stepRows(entries: readonly LogEntry<JobEvent>[]): Generator<Statement> {
  const rows = new Map<string, RowOf<typeof STEP_COLUMNS>>();
  for (const { event, time } of entries) {
    if (event.type !== "stepped") continue;
    const { jid, key, step, child, summary } = event;
    if (!step || child !== undefined) continue;
    const row = rows.get(jid + key) ?? {
      jid,
      key,
      state_id: step.id,
      fun: step.fun,
      sls: step.sls,
      began_at: time,
    };
    const ending = summary && { ...summary, result: summary.result ?? undefined, ended_at: time };
    rows.set(jid + key, { ...ending, ...row });
  }
  if (rows.size === 0) return;
  yield sql`insert into brine_private.steps (${sql.raw(Object.keys(STEP_COLUMNS).join(", "))})
    ${rowSource(STEP_COLUMNS, [...rows.values()])}
    on conflict (jid, key) do update
    set ended_at = excluded.ended_at, result = excluded.result, changed = excluded.changed, comment = excluded.comment
    where steps.ended_at is null`;
}
