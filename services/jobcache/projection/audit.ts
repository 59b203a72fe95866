import { sql } from "kysely";
import { auditRecordOf } from "../../../libs/audit/index.ts";
import {
  decode,
  encode,
  type KeyRecord,
  keySchema,
  type LogEntry,
  validate,
} from "../../../libs/protocol/index.ts";
import { type RowOf, rowSource } from "../database/bulk.ts";
import { type Db, rowsOf } from "../database/database.ts";

const COLUMNS = {
  id: "text",
  at: "time",
  user: "text",
  via: "text",
  sudo_user: "text",
  source: "text",
  action: "text",
  subject: "text",
  allowed: "boolean",
  detail: "text",
  count: "integer",
  key_record: "bytea",
} as const;

/** Release 7bed45e writes such records. */
function isUntoldKeyChange(entry: LogEntry): entry is LogEntry<KeyRecord> {
  return entry.event.type === "key" && !entry.event.change;
}

/** An entry that comes again, or that a master wrote back, keeps its one row and its first time. */
export async function projectAudit(db: Db, entries: readonly LogEntry[]): Promise<void> {
  const keys = await keysBefore(db, entries.filter(isUntoldKeyChange));
  const rows = new Map<string, RowOf<typeof COLUMNS>>();
  for (const entry of entries) {
    const record = auditRecordOf(entry, keys.get(entry.name));
    if (!record || rows.has(record.id)) continue;
    const untold = isUntoldKeyChange(entry) ? entry.event : undefined;
    if (untold) keys.set(entry.name, untold);
    rows.set(record.id, { ...record, sudo_user: record.sudoUser, key_record: untold && encode(untold) });
  }
  if (rows.size === 0) return;
  // A rebuild may know the record before an untold change, which the first reading lacked.
  await sql`insert into brine_private.audit (${sql.join(Object.keys(COLUMNS).map((name) => sql.id(name)))})
    ${rowSource(COLUMNS, Array.from(rows.values()))}
    on conflict (id) do update set action = excluded.action, allowed = excluded.allowed, detail = excluded.detail
    where audit.key_record is not null`.execute(db);
}

/** For each minion, the last stored record before the first of these. */
async function keysBefore(db: Db, entries: readonly LogEntry[]): Promise<Map<string, KeyRecord>> {
  if (entries.length === 0) return new Map();
  const firsts = new Map(entries.toReversed().map(({ name, time }) => [name, { minion: name, time }]));
  const rows = await rowsOf(
    db,
    sql<{ minion: string; key_record: Uint8Array }>`
      select minion, key_record from (${rowSource({ minion: "text", time: "time" }, Array.from(firsts.values()))}) as wanted,
        lateral (
          select key_record from brine_private.audit
          where subject = wanted.minion and at < wanted.time and key_record is not null order by at desc limit 1
        ) as last`,
  );
  return new Map(rows.map(({ minion, key_record }) => [minion, validate(keySchema, decode(key_record))]));
}
