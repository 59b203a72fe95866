import type { Cursor, StoredMessage } from "../../../libs/bus/index.ts";
import type { Timer } from "../../../libs/platform/index.ts";
import { encode, type LogEntry } from "../../../libs/protocol/index.ts";
import type { Term } from "../term.ts";
import { type Item, itemOf, MAX_STRETCH, type Stretch } from "./items.ts";

/** News waits this long for more. So it costs a job's own follower nothing, and all polls end at the same places. */
const GATHER_MS = 100;
const KEPT_AFTER_LAST_POLL_MS = 60_000;
const MAX_BYTES = 16 * 1024 * 1024;
const BYTES_AROUND_A_PAYLOAD = 512;

/** The latest items, held only while somebody polls. */
export class RecentItems {
  /** Polls read up to here. */
  head: Cursor;
  readonly #term: Term;
  readonly #waits = new Set<() => void>();
  /** It holds every item after this. Absent while nobody polls. */
  #from: Cursor | undefined;
  #held: { item: Item; bytes: number }[] = [];
  #bytes = 0;
  #polledAt = 0;
  #gathering: Timer | undefined;

  constructor(term: Term) {
    this.#term = term;
    this.head = this.latest;
    term.signal.addEventListener("abort", () => this.#release());
  }

  /** The last entry that the master has read, of any kind. */
  get latest(): Cursor {
    return this.#term.followed.trails.latest ?? { sequence: 0, time: 0 };
  }

  notePoll(): void {
    this.#polledAt = this.#term.clock.monotonic();
    if (!this.#from) this.#from = this.head = this.latest;
  }

  observe(entry: LogEntry, message: StoredMessage): void {
    if (!this.#from) return;
    const { clock } = this.#term;
    if (clock.monotonic() - this.#polledAt > KEPT_AFTER_LAST_POLL_MS) {
      [this.#from, this.#held, this.#bytes] = [undefined, [], 0];
      return;
    }
    const item = itemOf(entry, message);
    if (!item) return;
    // The payload of a large event of the master's is only its head.
    const mayBeInParts = entry.name === "";
    const bytes = BYTES_AROUND_A_PAYLOAD + (mayBeInParts ? encode(entry.event) : message.payload).length;
    this.#held.push({ item, bytes });
    this.#bytes += bytes;
    if (this.#bytes > MAX_BYTES) this.#dropOlderHalf();
    this.#gathering ??= clock.after(GATHER_MS, () => this.#release());
  }

  /** `undefined` when they aren't all here. A broker that lost its tail reuses sequences, so the time must fit too. */
  since(after: Cursor): Stretch | undefined {
    const [from, { head }] = [this.#from, this];
    const isHere = from && after.sequence >= from.sequence && after.time >= from.time;
    if (!isHere || after.sequence > this.latest.sequence) return undefined;
    if (after.sequence >= head.sequence) return { items: [], cursor: after };
    // A poll is nearly always at the end.
    const start = this.#held.findLastIndex(({ item }) => item.sequence <= after.sequence) + 1;
    const items = this.#held
      .slice(start, start + MAX_STRETCH)
      .flatMap(({ item }) => (item.sequence <= head.sequence ? item : []));
    return { items, cursor: items[MAX_STRETCH - 1] ?? head };
  }

  /** Resolves when the head moves, the term ends or the time is up. */
  waitForNews(longestMs: number): Promise<void> {
    return new Promise((resolve) => {
      const end = (): void => {
        timer.cancel();
        this.#waits.delete(end);
        resolve();
      };
      const timer = this.#term.clock.after(longestMs, end);
      this.#waits.add(end);
    });
  }

  #release(): void {
    this.#gathering?.cancel();
    this.#gathering = undefined;
    this.head = this.latest;
    for (const end of this.#waits) end();
  }

  #dropOlderHalf(): void {
    let count = 0;
    for (const { item, bytes } of this.#held) {
      if (this.#bytes <= MAX_BYTES / 2) break;
      this.#bytes -= bytes;
      this.#from = { sequence: item.sequence, time: item.time };
      count++;
    }
    this.#held = this.#held.slice(count);
  }
}
