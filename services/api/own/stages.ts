import type * as v from "valibot";
import { type Outcome, provablyNeverRan } from "../../../libs/protocol/index.ts";
import type { stageSchema } from "../../../libs/replies/index.ts";

type Stage = v.InferOutput<typeof stageSchema>;

/**
 * Splits a rollout by the sizes of its ramp. `released` holds the outcomes of those that have had their turn, in that
 * order. As in the master, a minion that never ran the job takes no place.
 */
export function stagesOf(
  sizes: readonly number[],
  released: readonly Outcome[],
  counts: Stage["counts"],
): Stage[] {
  const unreleased = (["pending", "queued", "skipped"] as const).flatMap((outcome) => {
    const waiting = (counts[outcome] ?? 0) - released.filter((each) => each === outcome).length;
    return Array<Outcome>(Math.max(waiting, 0)).fill(outcome);
  });
  const turns = [...released.filter((outcome) => !provablyNeverRan(outcome)), ...unreleased];
  return sizes
    .map((size, at) => {
      const outcomes = turns.splice(0, at === sizes.length - 1 ? turns.length : size);
      const stage: Stage = { size, minions: outcomes.length, counts: {} };
      for (const outcome of outcomes) stage.counts[outcome] = (stage.counts[outcome] ?? 0) + 1;
      return stage;
    })
    .filter(({ minions }) => minions > 0);
}
