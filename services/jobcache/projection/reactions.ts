import { sql } from "kysely";
import { identityOf, type LogEntry } from "../../../libs/protocol/index.ts";
import { type Columns, type RowOf, rowSource, type Statement, writeAll } from "../database/bulk.ts";
import { jsonCopy, NO_COPY } from "../database/clean.ts";
import type { Db } from "../database/database.ts";

const EVENT_COLUMNS = {
  sender: "text",
  id: "text",
  tag: "text",
  sequence: "bigint",
  logged_at: "time",
  fired_at: "time",
  user: "text",
  jid: "text",
  beacon: "text",
  data: "jsonb",
} as const;

const ENDING_COLUMNS = { jid: "text", outcome: "text", detail: "text", ended_at: "time" } as const;

const REACTION_COLUMNS = {
  ...ENDING_COLUMNS,
  file: "text",
  name: "text",
  fun: "text",
  target: "text",
  note: "text",
  decided_at: "time",
  tag: "text",
  sender: "text",
  event_id: "text",
  event_sequence: "bigint",
  event_at: "time",
} as const;

/** An entry that comes again, or that a master wrote back, keeps its one row. A reaction's first end counts. */
export function projectReactions(db: Db, entries: readonly LogEntry[], withCopies: boolean): Promise<void> {
  return writeAll(db, [
    insertNew("events", EVENT_COLUMNS, eventRows(entries, withCopies)),
    insertNew("reactions", REACTION_COLUMNS, reactionRows(entries)),
    beginnings(entries),
    endings(entries),
  ]);
}

function insertNew<C extends Columns>(table: string, columns: C, rows: readonly RowOf<C>[]): Statement {
  if (rows.length === 0) return undefined;
  const names = Object.keys(columns).map((name) => sql.id(name));
  return sql`insert into ${sql.id("brine_private", table)} (${sql.join(names)})
    ${rowSource(columns, rows)} on conflict do nothing`;
}

function eventRows(entries: readonly LogEntry[], withCopies: boolean): RowOf<typeof EVENT_COLUMNS>[] {
  return entries.flatMap((entry) => {
    const { event, sequence, time } = entry;
    if (event.type !== "fired" && event.type !== "tagged") return [];
    const own =
      event.type === "fired"
        ? { fired_at: event.firedAt, jid: event.job, beacon: event.beacon }
        : { user: event.user };
    const data = withCopies ? jsonCopy(event.data) : NO_COPY;
    return { ...identityOf(entry), tag: event.tag, sequence, logged_at: time, data, ...own };
  });
}

function reactionRows(entries: readonly LogEntry[]): RowOf<typeof REACTION_COLUMNS>[] {
  return entries.flatMap(({ event, time }) =>
    (event.type === "reacted" ? (event.decisions ?? []) : []).flatMap(({ trigger, reactions }) =>
      reactions.map((reaction) => ({
        ...reaction,
        outcome: "pending",
        ...(reaction.ending && { ...reaction.ending, ended_at: time }),
        decided_at: time,
        file: trigger.file,
        tag: trigger.tag,
        sender: trigger.sender,
        event_id: trigger.id,
        event_sequence: trigger.sequence,
        event_at: trigger.time,
      })),
    ),
  );
}

function beginnings(entries: readonly LogEntry[]): Statement {
  const jids = entries.flatMap(({ event }) => (event.type === "reacted" && event.begun) || []);
  if (jids.length === 0) return undefined;
  return sql`update brine_private.reactions set outcome = 'running'
    where jid = any (${jids}::text[]) and ended_at is null`;
}

function endings(entries: readonly LogEntry[]): Statement {
  const rows = entries.flatMap(({ event, time }): RowOf<typeof ENDING_COLUMNS>[] => {
    if (event.type === "reacted") return (event.ended ?? []).map((ending) => ({ ...ending, ended_at: time }));
    const isReaction = event.type === "published" && event.cause?.kind === "event";
    return isReaction ? [{ jid: event.jid, outcome: "published", ended_at: time }] : [];
  });
  if (rows.length === 0) return undefined;
  const firsts = new Map(rows.toReversed().map((row) => [row.jid, row]));
  return sql`update brine_private.reactions
    set outcome = ending.outcome, detail = ending.detail, ended_at = ending.ended_at
    from (${rowSource(ENDING_COLUMNS, [...firsts.values()])}) as ending
    where reactions.jid = ending.jid and reactions.ended_at is null`;
}
