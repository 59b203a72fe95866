import { SerialQueue } from "../../../libs/async/index.ts";
import { MAX_MESSAGE_BYTES } from "../../../libs/bus/index.ts";
import { ExecutionError, type Mine } from "../../../libs/execution/index.ts";
import { encode, readMine, readOwnMine, type StoredMineEntry } from "../../../libs/protocol/index.ts";
import type { Uplink } from "../link/uplink.ts";
import { askerOver, FAIL_FAST, type Facts, oversizeOf, recordFacts } from "./ask-master.ts";

/** Leaves out the largest of the added entries, until the rest fit. */
function fitting(
  kept: StoredMineEntry[],
  added: StoredMineEntry[],
  leftOutBefore: string[],
): Facts & { type: "mine" } {
  const eventWithout = (leftOut: StoredMineEntry[]) => {
    const oversize = [...leftOutBefore, ...leftOut.map(({ name }) => name)];
    const entries = [...kept, ...added.filter((entry) => !leftOut.includes(entry))];
    return { type: "mine" as const, entries, oversize: oversize.length > 0 ? oversize : undefined };
  };
  if (oversizeOf(eventWithout([])) === undefined) return eventWithout([]);
  const bySize = added
    .map((entry) => ({ entry, bytes: encode(entry).length }))
    .sort((a, b) => b.bytes - a.bytes);
  const leftOut: StoredMineEntry[] = [];
  for (const { entry } of bySize) {
    leftOut.push(entry);
    if (oversizeOf(eventWithout(leftOut)) === undefined) break;
  }
  return eventWithout(leftOut);
}

/** The mine, kept in the log. Each event holds all of this minion's entries. */
export function remoteMine(uplink: Uplink, now: () => number, warn: (message: string) => void): Mine {
  const ask = askerOver(uplink);
  const changes = new SerialQueue();
  let leftOut: string[] = [];

  function replace(keeps: (name: string) => boolean, added: StoredMineEntry[]): Promise<void> {
    return changes.run(async () => {
      const kept = (await ask(readOwnMine, {})).filter(({ name }) => keeps(name));
      const event = fitting(kept, added, leftOut.filter(keeps));
      await recordFacts(uplink, event);
      leftOut = event.oversize ?? [];
      const refused = leftOut.filter((name) => !keeps(name));
      if (refused.length === 0) return;
      const problem =
        `This minion's mine may take ${MAX_MESSAGE_BYTES} bytes, which leaves no room for ${refused.join(", ")}. ` +
        "Any earlier value is removed. Store less, or delete other entries with mine.delete.";
      warn(problem);
      throw new ExecutionError(problem);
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
