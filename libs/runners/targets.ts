import { counted, someOf } from "../output/wording.ts";
import type { Selection } from "../protocol/index.ts";

export function undecidedWarnings(undecided: Selection["undecided"]): string[] {
  return undecided.map(({ reason, minions }) => {
    const count = counted(minions.length, "minion");
    return `The target is undecided for ${count}, left off the roster: ${someOf(minions)} (${reason}).`;
  });
}

export function byMinion(a: { minion: string }, b: { minion: string }): number {
  return a.minion < b.minion ? -1 : 1;
}
