import { RequestError, type Selection, type TargetRequest } from "../../../libs/protocol/index.ts";
import {
  type CompiledTarget,
  compileTarget,
  decide,
  explainDecision,
  membersOf,
  TargetError,
} from "../../../libs/targeting/index.ts";
import { type AcceptedMinion, whyNoGrains } from "../state/fleet-state.ts";
import type { Term } from "../term.ts";
import { compilePillars } from "./pillars.ts";

export interface Roster {
  /** Accepted minions that the target selects, sorted. */
  readonly matched: string[];
  /** Names in a list that the target selects, but that aren't accepted minions. */
  readonly unknown: string[];
  readonly selection: Selection;
}

/** A job records each term's result for minions that its glob rules out, unless there are more than this. */
const MAX_EXPLAINED_OTHERS = 1000;

function refusingBadTargets<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof TargetError
      ? new RequestError("bad_target", error.message, { cause: error })
      : error;
  }
}

export function compileFor(term: Term, request: TargetRequest & { exactPillar?: boolean }): CompiledTarget {
  const nodegroups = term.config.current().opts.get("nodegroups");
  return refusingBadTargets(() => compileTarget({ ...request, nodegroups }));
}

/** Those that the target could select at all, so that a job for one minion costs the same in any fleet. */
export function candidatesFor(
  { state }: Term,
  { onlyIds, idPrefix }: CompiledTarget,
): readonly AcceptedMinion[] {
  if (onlyIds) {
    return Array.from(onlyIds)
      .sort()
      .flatMap((id) => state.accepted.get(id) ?? []);
  }
  const named = state.index.startingWith(idPrefix);
  return state.accepted.size - named.length > MAX_EXPLAINED_OTHERS ? named : state.sortedMinions;
}

/** Decides, from recorded facts alone, which of `candidates` the target selects. Catch up with the log first. */
export async function resolveRoster(
  term: Term,
  target: CompiledTarget,
  candidates: readonly AcceptedMinion[],
): Promise<Roster> {
  const pillars = target.needsPillar ? await compilePillars(term, candidates) : [];
  const grouping = refusingBadTargets(() =>
    target.needsPillar
      ? target.groupAll(candidates.map(({ id, grains }, at) => ({ id, grains, pillar: pillars[at]?.pillar })))
      : target.groupAll(candidates, term.state.index),
  );
  const { results, groupOf, ids } = grouping;
  const members = membersOf(grouping);
  const verdicts = results.map((letters) => decide(target.tree, letters));
  const selected = members.filter((_, group) => verdicts[group]);
  const matched =
    selected.length > 1
      ? ids.filter((_, at) => verdicts[groupOf[at] as number])
      : (selected[0]?.slice() ?? []);
  const undecided = new Map<string, string[]>();
  for (const [at, minion] of verdicts.includes(undefined) ? candidates.entries() : []) {
    const group = groupOf[at] as number;
    if (verdicts[group] !== undefined) continue;
    const needsGrains =
      !minion.grains && explainDecision(target.tree, results[group] ?? "").missing.includes("grains");
    const reason = needsGrains ? whyNoGrains(minion) : (pillars[at]?.problem ?? "its facts are unknown");
    addTo(undecided, reason, minion.id);
  }
  const groups = new Map(results.map((letters, group) => [letters, members[group] ?? []]));
  const unknown: string[] = [];
  for (const [id, letters] of selectedStrangers(term, target)) {
    unknown.push(id);
    addTo(groups, letters, id);
  }
  const selection = {
    expanded: target.expanded,
    tree: target.tree,
    groups: Array.from(groups, ([results, minions]) => ({ results, minions })),
    undecided: Array.from(undecided, ([reason, minions]) => ({ reason, minions })),
  };
  return { matched, unknown, selection };
}

/** Each listed name that is no accepted minion and that the target selects, with its term results. */
function selectedStrangers(term: Term, target: CompiledTarget): (readonly [string, string])[] {
  const strangers = target.listedIds.filter((id) => !term.state.accepted.has(id)).map((id) => ({ id }));
  if (strangers.length === 0) return [];
  const results = refusingBadTargets(() => target.evaluateAll(strangers));
  return strangers
    .map(({ id }, at) => [id, results[at] ?? ""] as const)
    .filter(([, letters]) => decide(target.tree, letters));
}

function addTo(lists: Map<string, string[]>, key: string, id: string): void {
  const others = lists.get(key);
  if (others) others.push(id);
  else lists.set(key, [id]);
}
