import { type BusConnection, isInLog } from "../../../libs/bus/index.ts";
import type { LedgerFiles } from "./files.ts";
import type { Entry, Place } from "./records.ts";

/** The entries after the bookmark, and its place. */
export interface Tail {
  readonly entries: Map<string, Entry>;
  readonly after: Place;
}

/**
 * A broker loses only the end of its log. So while it has the ledger's last entry, the older ones needn't be read.
 * Gives `undefined` if anything may be lost.
 */
export async function readSoundTail(
  connection: BusConnection,
  files: LedgerFiles | undefined,
): Promise<Tail | undefined> {
  const bookmark = files?.bookmark;
  if (!files || !bookmark || !(await isInLog(connection, bookmark.place))) return undefined;
  const entries = files.read(bookmark.file);
  let last = bookmark.place;
  for (const { place, fate, broker } of entries.values()) {
    if (fate === "lost" || (!place && broker !== connection.info?.server_id)) return undefined;
    if (place && place.sequence >= last.sequence) last = place;
  }
  return (await isInLog(connection, last)) ? { entries, after: bookmark.place } : undefined;
}
