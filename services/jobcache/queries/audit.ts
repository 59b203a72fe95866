import { sql } from "kysely";
import {
  type AuditRecord,
  auditRecordSchema,
  DEFAULT_LISTED_JOBS,
  type listAudit,
  type ReplyOf,
  type RequestOf,
  validate,
} from "../../../libs/protocol/index.ts";
import { milliseconds } from "../database/bulk.ts";
import { cleanText } from "../database/clean.ts";
import { type Db, rowsOf } from "../database/database.ts";
import { between, matcherOf } from "./filters.ts";
import { narrowTo } from "./narrowing.ts";

const AUDIT = { table: "audit", time: "at" };
const PAGE_ROWS = 1000;

export async function findAudit(
  db: Db,
  request: RequestOf<typeof listAudit>,
): Promise<ReplyOf<typeof listAudit>> {
  const { users, actions, subjects, allowed, from, to, limit = DEFAULT_LISTED_JOBS } = request;
  const conditions = [
    await narrowTo(db, AUDIT, ["user", "sudo_user"], users),
    await narrowTo(db, AUDIT, ["action"], actions),
    await narrowTo(db, AUDIT, ["subject"], subjects),
    ...between("at", from, to),
  ];
  if (allowed !== undefined) conditions.push(sql`allowed = ${allowed}`);
  const [isUser, isAction, isSubject] = [matcherOf(users), matcherOf(actions), matcherOf(subjects)];
  const records: AuditRecord[] = [];
  for (let { before } = request; ; ) {
    const older =
      before === undefined
        ? sql`true`
        : sql`(at, id) < (select at, id from brine_private.audit where id = ${cleanText(before)})`;
    const page = await rowsOf(
      db,
      sql<Record<string, unknown>>`
        select id, ${milliseconds("at")} as at, "user", via, sudo_user as "sudoUser", source, action, subject, allowed, detail, count
        from brine_private.audit where ${sql.join([...conditions, older], sql` and `)}
        order by audit.at desc, id desc limit ${PAGE_ROWS}`,
    );
    for (const record of page.map(readRecord)) {
      before = record.id;
      if (
        !isUser([record.user, record.sudoUser]) ||
        !isAction([record.action]) ||
        !isSubject([record.subject])
      )
        continue;
      if (records.length === limit) return { records, more: true };
      records.push(record);
    }
    if (page.length < PAGE_ROWS) return { records, more: false };
  }
}

function readRecord(row: Record<string, unknown>): AuditRecord {
  return validate(
    auditRecordSchema,
    Object.fromEntries(Object.entries(row).filter(([, field]) => field !== null)),
  );
}
