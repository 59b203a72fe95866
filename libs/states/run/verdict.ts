import type { Chunk } from "../compile/chunks.ts";
import { describeState } from "../compile/high-data.ts";
import { ORDERING_REQUISITES, type RequisiteKind } from "../compile/keywords.ts";
import { hasChanges, type Outcome } from "./outcome.ts";

/** What a state's requisites decide: an outcome without running it, or to run it. */
export type Verdict = { readonly settled: Outcome } | { readonly watchedChanges: readonly Chunk[] };

/** The outcome of a requisite; for a `prereq`, that of its trial. */
type OutcomeLookup = (requisite: Chunk, kind: RequisiteKind) => Outcome | undefined;

const ALL_MUST_SUCCEED = ["require", "watch", "prereq", "onchanges", "prerequired"] as const;

export function judgeRequisites(chunk: Chunk, outcomeOf: OutcomeLookup): Verdict {
  if (chunk.lost.size > 0) return { settled: { result: false, comment: describeLost(chunk) } };
  if (chunk.requisites.size === 0) return { watchedChanges: [] };
  const having = (kind: RequisiteKind, test: (outcome: Outcome) => boolean) =>
    (chunk.requisites.get(kind) ?? []).filter((requisite) => {
      const outcome = outcomeOf(requisite, kind);
      return outcome !== undefined && test(outcome);
    });
  const any = (kind: RequisiteKind, test: (outcome: Outcome) => boolean) => having(kind, test).length > 0;
  const unmet = (kind: RequisiteKind, test: (outcome: Outcome) => boolean) =>
    chunk.requisites.has(kind) && !any(kind, test);

  if (
    ALL_MUST_SUCCEED.some((kind) => any(kind, failed)) ||
    (any("require_any", failed) && unmet("require_any", ranWell)) ||
    (any("watch_any", failed) && unmet("watch_any", ranWell)) ||
    (any("onchanges_any", failed) && unmet("onchanges_any", changedWell))
  ) {
    const culprits = ORDERING_REQUISITES.flatMap((kind) => having(kind, failed));
    const names = new Set(culprits.map(({ origin, id }) => (origin.sls ? `${origin.sls}.${id}` : id)));
    return { settled: { result: false, comment: `One or more requisite failed: ${[...names].join(", ")}` } };
  }
  if (unmet("prereq", ({ result }) => result === null)) {
    return { settled: { result: true, comment: "No changes detected" } };
  }
  // In test mode a predicted change may yet fail, so it sets off an `onfail`.
  const mayHaveFailed = ({ result }: Outcome) => result !== true;
  if (
    unmet("onfail", mayHaveFailed) ||
    unmet("onfail_any", mayHaveFailed) ||
    any("onfail_all", ({ result }) => result === true)
  ) {
    return notRun("State was not run because onfail req did not change");
  }
  const awaitsChanges = chunk.requisites.has("onchanges") || chunk.requisites.has("onchanges_any");
  if (awaitsChanges && !any("onchanges", changedWell) && !any("onchanges_any", changedWell)) {
    return notRun("State was not run because none of the onchanges reqs changed");
  }
  return { watchedChanges: [...having("watch", changedWell), ...having("watch_any", changedWell)] };
}

/** A listener reacts whatever its other requisites await, but not when one of them has failed. */
export function judgeListener(chunk: Chunk, outcomeOf: OutcomeLookup): Verdict {
  const verdict = judgeRequisites(chunk, outcomeOf);
  return "settled" in verdict && failed(verdict.settled) ? verdict : { watchedChanges: [] };
}

function failed({ result }: Outcome): boolean {
  return result === false;
}

function ranWell(outcome: Outcome): boolean {
  return !failed(outcome) && outcome.skippedBy !== "requisite";
}

function changedWell(outcome: Outcome): boolean {
  return !failed(outcome) && hasChanges(outcome);
}

function notRun(comment: string): Verdict {
  return { settled: { result: true, comment, skippedBy: "requisite" } };
}

function describeLost(chunk: Chunk): string {
  const lines = [...chunk.lost].flatMap(([kind, references]) => [
    `${" ".repeat(19)}${kind}:`,
    ...references.map((reference) => " ".repeat(23) + reference),
  ]);
  return ["The following requisites were not found:", ...lines, `Named by ${describeState(chunk)}.`].join(
    "\n",
  );
}
