import { LogReader, type StoredMessage } from "../../../libs/bus/index.ts";
import { type Published, type Shelf, subjects } from "../../../libs/protocol/index.ts";
import { MASTER_INBOX } from "../state/followed-log.ts";
import type { Term } from "../term.ts";

interface Found {
  readonly sequence: number;
  readonly published: Published;
}

/** The job that has this jid, unless it closed over two minutes ago. Catch up with the log first. */
export async function findPublication(term: Term, jid: string): Promise<Found | undefined> {
  const { jobs, reactions } = term.state;
  const held = jobs.get(jid)?.state;
  // A reaction is owed until its job is published, however old its jid has grown by then.
  if (held || reactions.owed.has(jid)) return held;
  for (const shelf of jobs.shelves.filter(({ firstJid, lastJid }) => firstJid <= jid && jid <= lastJid)) {
    const found = await search(term, shelf, jid);
    if (found) return found;
  }
  return undefined;
}

async function search({ connection }: Term, { from, to }: Shelf, jid: string): Promise<Found | undefined> {
  let found: Found | undefined;
  const reader: LogReader = new LogReader({
    connection,
    inboxPrefix: MASTER_INBOX,
    from: { sequence: from },
    filter: subjects.job,
    skips({ sequence, payload }: StoredMessage) {
      if (sequence > to) reader.stop();
      return sequence > to || !Buffer.from(payload).includes(jid);
    },
    onEntry({ event, sequence }) {
      if (event.type !== "published" || event.jid !== jid) return;
      found = { sequence, published: event };
      reader.stop();
    },
  });
  await reader.skim();
  return found;
}
