import { sql } from "kysely";
import { type LogEntry, type Scheduled, scheduledAsJob } from "../../../libs/protocol/index.ts";
import { type Db, rowsOf } from "../database/database.ts";

/** An entry of a job, with what only a scheduled job's `published` has. */
export interface JobSource extends LogEntry {
  readonly origin?: { readonly proposal: string; readonly loggedAt: number };
}

const isScheduled = (entry: LogEntry): entry is LogEntry<Scheduled> => entry.event.type === "scheduled";
const proposalOf = ({ event, name }: LogEntry<Scheduled>): string => `${event.jid} ${name}`;

/** Turns each scheduled run that is not a repeat into the entries of a job, under a jid of its own. */
export async function expandScheduled(db: Db, entries: readonly LogEntry[]): Promise<readonly JobSource[]> {
  const scheduled = entries.filter(isScheduled);
  if (scheduled.length === 0) return entries;
  const stored = await rowsOf(
    db,
    sql<{ jid: string; proposal: string | null }>`
      select jid, proposal from brine_private.jobs
      where jid = any (${scheduled.map(({ event }) => event.jid)}::text[])
        or proposal = any (${scheduled.map(proposalOf)}::text[])`,
  );
  const seen = new Set(stored.map(({ proposal }) => proposal));
  const taken = new Set(stored.map(({ jid }) => jid));
  const expanded: JobSource[] = [];
  for (const entry of entries) {
    if (!isScheduled(entry)) {
      expanded.push(entry);
      continue;
    }
    const proposal = proposalOf(entry);
    if (seen.has(proposal)) continue;
    const jid = taken.has(entry.event.jid) ? await nextFreeJid(db, entry.event.jid, taken) : entry.event.jid;
    seen.add(proposal);
    taken.add(jid);
    const [published, ending] = scheduledAsJob(entry, jid);
    expanded.push({ ...published, origin: { proposal, loggedAt: entry.time } }, ending);
  }
  return expanded;
}

const JIDS = 10n ** 20n;
const CANDIDATES_PER_QUERY = 32;

/** Adds the jids that it finds in use to `taken`. */
async function nextFreeJid(db: Db, after: string, taken: Set<string>): Promise<string> {
  let number = BigInt(after);
  for (;;) {
    const candidates: string[] = [];
    while (candidates.length < CANDIDATES_PER_QUERY) {
      number = (number + 2n) % JIDS;
      const jid = String(number).padStart(20, "0");
      if (!taken.has(jid)) candidates.push(jid);
    }
    const query = sql<{
      jid: string;
    }>`select jid from brine_private.jobs where jid = any (${candidates}::text[])`;
    for (const { jid } of await rowsOf(db, query)) taken.add(jid);
    const free = candidates.find((jid) => !taken.has(jid));
    if (free) return free;
  }
}
