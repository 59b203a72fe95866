import { append, type BusConnection, readMessage } from "../../libs/bus/index.ts";
import type { Logger } from "../../libs/logging/index.ts";
import type { Ledger } from "./ledger/ledger.ts";
import { lostEntries, namesOf, strikeOvertaken } from "./ledger/losses.ts";
import type { Term } from "./term.ts";

/**
 * For a master that stands by. The function that it gives says whether this one should take the lead, because it
 * holds events that the log has lost and that the leader isn't writing back.
 */
export function watchLosses(connection: BusConnection, ledger: Ledger, log: Logger): () => Promise<boolean> {
  let before: number | undefined;
  return async () => {
    await strikeOvertaken(connection, ledger, log);
    const { length } = lostEntries(ledger);
    if (length === 0) ledger.settle();
    const isStuck = length > 0 && length === before;
    before = length;
    return isStuck;
  };
}

/** Gives the log back what it has lost. A term that is cut short leaves the next one only the rest to do. */
export async function writeBack(
  { connection, followed, writer, log }: Pick<Term, "connection" | "followed" | "writer" | "log">,
  ledger: Ledger,
): Promise<void> {
  await strikeOvertaken(connection, ledger, log);
  const lost = lostEntries(ledger);
  if (lost.length > 0)
    log.warn(
      `The broker has lost the end of the log. Writing back ${lost.length} events from the ledger: ${namesOf(lost)}.`,
    );
  for (const entry of lost) await writer.restore(entry);
  for (const seq of ledger.strays.due(followed.state.jobs)) {
    const stray = await readMessage(connection, { seq });
    if (stray) await append(connection, stray.subject, stray.payload);
  }
  await followed.catchUp();
  // What an earlier term decided is acted on from here.
  await ledger.sync().catch(() => undefined);
  ledger.settle();
}
