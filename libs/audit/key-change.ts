import { FLOOD_GUARD, type KeyChange, type KeyRecord } from "../protocol/index.ts";

const ACTIONS = { unaccepted: "request", accepted: "accept", rejected: "reject", deleted: "delete" } as const;

/** What was done to get from one record of an id's keys to the next. */
export function keyChange(before: KeyRecord | undefined, after: KeyRecord): KeyChange {
  const { state, publicKey } = after;
  if (after.by === FLOOD_GUARD) return { action: "suspend", publicKey };
  if (before?.state === state && before.publicKey === publicKey) {
    const [added, removed] = [deniedOnlyIn(after, before), deniedOnlyIn(before, after)];
    if (added) return { action: "deny", publicKey: added };
    if (removed) return { action: "drop", publicKey: removed };
  }
  return { action: ACTIONS[state], publicKey };
}

function deniedOnlyIn(one: KeyRecord, other: KeyRecord): string | undefined {
  return one.denied.find(({ publicKey }) => !other.denied.some((key) => key.publicKey === publicKey))
    ?.publicKey;
}
