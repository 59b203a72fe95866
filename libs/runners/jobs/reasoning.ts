import type { Selection } from "../../protocol/index.ts";
import { type Explanation, explainDecision, parseTargetTree } from "../../targeting/index.ts";

interface ReasonedGroup extends Explanation {
  readonly minions: readonly string[];
}

/** Minions that share their reasoning: the selected first, then the undecided, then the rest. */
export function reasonedGroups(selection: Selection): ReasonedGroup[] {
  const tree = parseTargetTree(selection.tree);
  const causes = new Map(
    selection.undecided.flatMap(({ reason, minions }) => minions.map((id) => [id, reason])),
  );
  const groups = selection.groups.flatMap(({ results, minions }) => {
    const explanation = explainDecision(tree, results);
    return Array.from(new Set(minions.map((id) => causes.get(id))), (cause) => ({
      ...explanation,
      reason: cause === undefined ? explanation.reason : `${explanation.reason} (${cause})`,
      minions: minions.filter((id) => causes.get(id) === cause),
    }));
  });
  const order = [true, undefined, false];
  return groups.sort((a, b) => order.indexOf(a.verdict) - order.indexOf(b.verdict));
}
