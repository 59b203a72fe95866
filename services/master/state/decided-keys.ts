import type { ReactorSnapshot } from "../../../libs/protocol/index.ts";

/**
 * A minion sends an event again if it never heard that the log had it. That is one of its latest, however long it was
 * away, so each sender's keys age by that sender's own events.
 */
const KEEP_MS = 600_000;
const MAX_FOR_A_SENDER = 4000;
/** After a lost tail it sends all that the log lost, and those events' decisions were written back. */
const WRITTEN_BACK = "/written back";
const MAX_WRITTEN_BACK = 200_000;

/** The triggers that have been decided, for as long as a copy of their event may still come. */
export class DecidedKeys {
  #bySender = new Map<string, Map<string, number>>();

  has(sender: string, key: string): boolean {
    return [sender, WRITTEN_BACK].some((each) => this.#bySender.get(each)?.has(key));
  }

  add(sender: string, key: string, time: number, isWrittenBack: boolean): void {
    this.#keep(sender, key, time, MAX_FOR_A_SENDER);
    if (isWrittenBack) this.#keep(WRITTEN_BACK, key, time, MAX_WRITTEN_BACK);
  }

  #keep(sender: string, key: string, time: number, most: number): void {
    const keys = this.#bySender.get(sender) ?? new Map<string, number>();
    this.#bySender.set(sender, keys.set(key, time));
    for (const [old, at] of keys) {
      if (keys.size <= most && time - at <= KEEP_MS) return;
      keys.delete(old);
    }
  }

  forget(sender: string): void {
    this.#bySender.delete(sender);
  }

  snapshot(): ReactorSnapshot["decided"] {
    return Array.from(this.#bySender, ([sender, keys]) => [sender, [...keys]]);
  }

  restore(decided: ReactorSnapshot["decided"]): void {
    this.#bySender = new Map(decided.map(([sender, keys]) => [sender, new Map(keys)]));
  }
}
