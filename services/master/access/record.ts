import { auditRecordOf } from "../../../libs/audit/index.ts";
import { readMessage } from "../../../libs/bus/index.ts";
import {
  type Attempt,
  authorshipOf,
  decodeEvent,
  type LogEntry,
  type Principal,
  subjects,
} from "../../../libs/protocol/index.ts";
import type { Refusal } from "../refusal-budget.ts";
import { repeat, reportFailure, type Term } from "../term.ts";

/**
 * The master's part of the audit trail. A login, and a change to a key or a credential, is a fact in the log anyway;
 * the rest is written here. No secret reaches these functions.
 */

const ROUND_MS = 60_000;

function write(term: Term, { action, subject, detail, ...rest }: Refusal): void {
  const refusal = {
    ...rest,
    action: action.slice(0, 100),
    subject: subject?.slice(0, 200),
    detail: detail?.slice(0, 300),
  };
  term.log.info(refusal, "Refused a request.");
  term.writer
    .write(subjects.refusal, { type: "refused", id: term.random.id(), ...refusal })
    .catch((error: unknown) => reportFailure(term, "Recording a refusal", error));
}

export function recordRefusal(term: Term, caller: Principal, attempt: Attempt, reason: string): void {
  const { by: user, author } = authorshipOf(caller);
  const refusal = { user, ...author, ...attempt, detail: reason, count: 1 };
  if (term.refusals.admits(refusal, "known")) write(term, refusal);
}

/** For someone who hasn't proved who they are: a failed login, a bad token or a bad join file. */
export function recordStranger(term: Term, refusal: Omit<Refusal, "count">): void {
  if (term.refusals.admits(refusal, "strangers")) write(term, { ...refusal, count: 1 });
}

export function keepSummingUpRefusals(term: Term): void {
  repeat(term, ROUND_MS, "Summing up refusals", async () => {
    for (const sum of term.refusals.endRound()) write(term, sum);
  });
}

/** Repeats a login or a change in the service's own log. */
export function announceChange({ log }: Term, entry: LogEntry): void {
  const record = entry.event.type !== "refused" && entry.restoredId === undefined && auditRecordOf(entry);
  if (!record) return;
  const { id, at, allowed, count, ...fields } = record;
  log.info(fields, "Added to the audit trail.");
}

/** A rotation changes only files, so it takes effect, and is recorded, when a master leads with them. */
export async function recordRotation({ authority, connection, writer }: Term): Promise<void> {
  const { generation, isRotating, seeds } = authority;
  if (generation === undefined) return;
  const step = isRotating ? "begin" : "finish";
  const last = await readMessage(connection, { last_by_subj: subjects.rotation });
  const known = last && decodeEvent(last.subject, last.payload).event;
  if (known?.type === "rotation" && known.generation === generation && known.step === step) return;
  await writer.write(subjects.rotation, {
    type: "rotation",
    step,
    generation,
    by: "brine-master",
    ...seeds.rotated,
  });
}
