import { RequestError, type Selection, type TargetRequest } from "../../../libs/protocol/index.ts";
import {
  type CompiledTarget,
  compileTarget,
  decide,
  explainDecision,
  type MinionFacts,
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
export function candidatesFor(term: Term, { onlyIds }: CompiledTarget): readonly AcceptedMinion[] {
  if (!onlyIds) return term.state.sortedMinions;
  return Array.from(onlyIds)
    .sort()
    .flatMap((id) => term.state.accepted.get(id) ?? []);
}

/** Decides, from recorded facts alone, which of `candidates` the target selects. Catch up with the log first. */
export async function resolveRoster(
  term: Term,
  target: CompiledTarget,
  candidates: readonly AcceptedMinion[],
): Promise<Roster> {
  const pillars = target.needsPillar ? await compilePillars(term, candidates) : [];
  const facts: readonly MinionFacts[] = target.needsPillar
    ? candidates.map(({ id, grains }, at) => ({ id, grains, pillar: pillars[at]?.pillar }))
    : candidates;
  const strangers = target.listedIds.filter((id) => !term.state.accepted.has(id)).map((id) => ({ id }));
  const results = refusingBadTargets(() => target.evaluateAll([...facts, ...strangers]));
  const groups = new Map<string, { results: string; minions: string[]; verdict: boolean | undefined }>();
  const undecided = new Map<string, string[]>();
  const [matched, unknown]: [string[], string[]] = [[], []];
  results.forEach((termResults, at) => {
    const minion = candidates[at];
    const id = minion?.id ?? strangers[at - candidates.length]?.id ?? "";
    let group = groups.get(termResults);
    if (!group) {
      group = { results: termResults, minions: [], verdict: decide(target.tree, termResults) };
      groups.set(termResults, group);
    }
    if (minion || group.verdict) group.minions.push(id);
    if (group.verdict) (minion ? matched : unknown).push(id);
    if (!minion || group.verdict !== undefined) return;
    const needsGrains =
      !minion.grains && explainDecision(target.tree, termResults).missing.includes("grains");
    const reason = needsGrains ? whyNoGrains(minion) : (pillars[at]?.problem ?? "its facts are unknown");
    const others = undecided.get(reason);
    if (others) others.push(id);
    else undecided.set(reason, [id]);
  });
  const selection = {
    expanded: target.expanded,
    tree: target.tree,
    groups: Array.from(groups.values(), ({ results, minions }) => ({ results, minions })).filter(
      ({ minions }) => minions.length > 0,
    ),
    undecided: Array.from(undecided, ([reason, minions]) => ({ reason, minions })),
  };
  return { matched, unknown, selection };
}
