import { type BusConnection, readMessage, type StoredMessage } from "../../../libs/bus/index.ts";
import type { Logger } from "../../../libs/logging/index.ts";
import { decodeEvent, subjects } from "../../../libs/protocol/index.ts";
import { KEEP_MS } from "./files.ts";
import type { Ledger } from "./ledger.ts";
import type { Entry } from "./records.ts";

/** Marks the entries that the log has lost. It has been read, and may be trimmed up to `trimmableUpTo`. */
export async function markLosses(
  connection: BusConnection,
  ledger: Ledger,
  trimmableUpTo: number,
  log: Logger,
): Promise<void> {
  const all = () => Array.from(ledger.entries.values());
  const foreign = all().filter((entry) => !belongsTo(entry, ledger.setting.stream));
  for (const { id } of foreign) ledger.record({ kind: "struck", id });
  if (foreign.length > 0)
    log.warn(
      `The log was made anew, so the ${foreign.length} events that the ledger held of the old one are dropped.`,
    );

  const unjudged = all().filter(({ fate }) => fate !== "lost");
  for (const { id, broker, time } of unjudged.filter(({ place }) => !place)) {
    // Unless the broker restarted, it never got this. A later term may have told the operator so.
    const mayBeLost = broker !== ledger.setting.broker && ledger.latest.leading <= time;
    ledger.record({ kind: mayBeLost ? "lost" : "struck", id });
  }
  const placed = unjudged.filter(({ id, place }) => place && !ledger.seen.has(id));
  const missing: Entry[] = [];
  let lostCount = 0;
  for (const entry of placed.sort((a, b) => sequenceOf(b) - sequenceOf(a))) {
    const stored = await readMessage(connection, { seq: sequenceOf(entry) });
    // A broker loses only the end of its log.
    if (stored && stored.time === entry.place?.time) break;
    missing.push(entry);
    // A gap may be the work of trimming, unless an earlier entry proves to be lost.
    if (stored || sequenceOf(entry) > trimmableUpTo) lostCount = missing.length;
  }
  // Another master may have written one back meanwhile.
  for (const entry of missing.slice(0, lostCount))
    if (ledger.entries.get(entry.id) === entry) ledger.record({ kind: "lost", id: entry.id });
}

const sequenceOf = ({ place }: Entry): number => place?.sequence ?? 0;

/** When a stream's settings change, older brokers move its `created` to their own last start. */
function belongsTo({ stream, time }: Entry, created: number): boolean {
  return stream === created || (stream < created && created <= time);
}

export function lostEntries(ledger: Ledger): Entry[] {
  return Array.from(ledger.entries.values()).filter(({ fate }) => fate === "lost");
}

/** Strikes out the lost entries that another master's later decisions have overtaken, and names them. */
export async function strikeOvertaken(connection: BusConnection, ledger: Ledger, log: Logger): Promise<void> {
  const overtaken: Entry[] = [];
  /** Of the entries that follow in the ledger and stand in the log, by their subject and what they are about. */
  const decidedAt = new Map<string, number>();
  const inLedger = new Set(Array.from(ledger.entries.values(), ({ place }) => place?.time));
  for (const entry of Array.from(ledger.entries.values()).reverse()) {
    const { subject, about, time, fate } = entry;
    const topic = `${subject} ${about}`;
    const laterAt = decidedAt.get(topic) ?? Number.NEGATIVE_INFINITY;
    if (fate !== "lost") {
      decidedAt.set(topic, Math.max(laterAt, time));
      continue;
    }
    if (subject === subjects.job) {
      const isStale = ledger.latest.decision > time && ledger.latest.entry - time > KEEP_MS;
      if (isStep(entry) && (isStale || laterAt > time)) overtaken.push(entry);
      continue;
    }
    const last = await readMessage(connection, { last_by_subj: subject });
    if (laterAt > time || (last && !inLedger.has(last.time) && firstStoredAt(last) > time))
      overtaken.push(entry);
  }
  // Meanwhile the other master may have written some of them back.
  const struck = overtaken.filter(({ id }) => ledger.entries.get(id)?.fate === "lost");
  for (const { id } of struck) ledger.record({ kind: "struck", id });
  if (struck.length > 0)
    log.warn(
      `The log lost events that can't be written back, since another master has gone on without them: ${namesOf(struck)}.`,
    );
}

/** An order to cancel or kill is safe at any time; a publication, a release, a verdict or an orchestration's step isn't. */
function isStep({ subject, content }: Entry): boolean {
  const { event } = decodeEvent(subject, content);
  return "verdicts" in event || event.type === "stepped" || event.type === "concluded";
}

function firstStoredAt({ subject, payload, time }: StoredMessage): number {
  return decodeEvent(subject, payload).restored?.time ?? time;
}

const MAX_NAMED = 20;

export function namesOf(entries: readonly Entry[]): string {
  const names = new Set(
    entries.map(({ subject, about }) =>
      about === "" ? "reactions" : `${subject.split(".").at(subject === subjects.job ? -1 : -2)} ${about}`,
    ),
  );
  const more = names.size > MAX_NAMED ? ` and ${names.size - MAX_NAMED} more` : "";
  return Array.from(names).slice(0, MAX_NAMED).join(", ") + more;
}
