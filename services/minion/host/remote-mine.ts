import { SerialQueue } from "../../../libs/async/index.ts";
import type { Mine } from "../../../libs/execution/index.ts";
import { readMine, readOwnMine, type StoredMineEntry } from "../../../libs/protocol/index.ts";
import type { Uplink } from "../link/uplink.ts";
import { askerOver, FAIL_FAST, recordFacts } from "./ask-master.ts";

/** The mine, kept in the log. Each event holds all of this minion's entries. */
export function remoteMine(uplink: Uplink, now: () => number): Mine {
  const ask = askerOver(uplink);
  const changes = new SerialQueue();

  function replace(keeps: (name: string) => boolean, added: StoredMineEntry[]): Promise<void> {
    return changes.run(async () => {
      const kept = (await ask(readOwnMine, {})).filter(({ name }) => keeps(name));
      await recordFacts(uplink, { type: "mine", entries: [...kept, ...added] });
    });
  }

  return {
    get: (target, name) => ask(readMine, { target, name }, FAIL_FAST),
    store(entries, clear) {
      const added = Array.from(entries, ([name, entry]) => ({ name, ...entry, updatedAt: now() }));
      return replace((name) => !clear && !entries.has(name), added);
    },
    remove: (removed) => replace((name) => name !== removed, []),
  };
}
