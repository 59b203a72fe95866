import { shorten } from "./errors.ts";
import { decide, type TargetTree, type TermNode, type Verdict } from "./tree.ts";

export interface Explanation {
  verdict: Verdict;
  /** One line: the terms that decided, or the facts that were missing. */
  reason: string;
  /** The target as an indented tree, with the result of each part. */
  lines: string[];
  /** The fact sets whose absence left the verdict undecided. */
  missing: ("grains" | "pillar")[];
}

const MAX_REASON_TERMS = 5;
const SHOWN_TERM_LENGTH = 200;

/** Explains a verdict from what a job stores. It sees no facts, so it can't reveal one. */
export function explainDecision(tree: TargetTree, termResults: string): Explanation {
  const verdict = decide(tree, termResults);
  const causes = findCauses(tree, termResults, undefined);
  const missing = (["grains", "pillar"] as const).filter(
    (source) => verdict === undefined && causes.some((cause) => cause.term?.reads === source),
  );
  const clauses = [...new Set(causes.map((cause) => describeCause(cause, termResults)))];
  const more = clauses.length > MAX_REASON_TERMS ? `, and ${clauses.length - MAX_REASON_TERMS} more` : "";
  const opening = verdict === undefined ? "undecided" : verdict ? "selected" : "not selected";
  const reason = `${opening}: ${clauses.slice(0, MAX_REASON_TERMS).join(", ")}${more}`;
  return { verdict, reason, lines: treeLines(tree, termResults, 0), missing };
}

/** A leaf that the verdict rests on; an empty nodegroup has no term. */
interface Cause {
  term: TermNode | undefined;
  nodegroup: string | undefined;
}

function findCauses(tree: TargetTree, termResults: string, nodegroup: string | undefined): Cause[] {
  switch (tree.kind) {
    case "term":
      return [{ term: tree, nodegroup }];
    case "nobody":
      return [{ term: undefined, nodegroup }];
    case "not":
      return findCauses(tree.operand, termResults, nodegroup);
    case "nodegroup":
      return findCauses(tree.operand, termResults, tree.name);
    default: {
      const verdict = decide(tree, termResults);
      return tree.operands
        .filter((operand) => decide(operand, termResults) === verdict)
        .flatMap((operand) => findCauses(operand, termResults, nodegroup));
    }
  }
}

function describeCause({ term, nodegroup }: Cause, termResults: string): string {
  const group = `nodegroup ${shorten(nodegroup ?? "")}`;
  if (!term) return `${group} is empty`;
  const subject = shorten(term.text, SHOWN_TERM_LENGTH) + (nodegroup === undefined ? "" : ` (in ${group})`);
  const verdict = decide(term, termResults);
  return verdict === undefined ? `${subject} needs ${missingFacts(term)}` : `${subject} is ${verdict}`;
}

function missingFacts(term: TermNode): string {
  return term.reads === "pillar" ? "pillar that is unavailable" : "grains that are unknown";
}

function treeLines(tree: TargetTree, termResults: string, depth: number): string[] {
  const verdict = decide(tree, termResults);
  const children = "operands" in tree ? tree.operands : "operand" in tree ? [tree.operand] : [];
  const note = tree.kind === "term" && verdict === undefined ? ` (needs ${missingFacts(tree)})` : "";
  return [
    `${String(verdict ?? "undecided").padEnd(11)}${"  ".repeat(depth)}${label(tree)}${note}`,
    ...children.flatMap((child) => treeLines(child, termResults, depth + 1)),
  ];
}

function label(tree: TargetTree): string {
  if (tree.kind === "term") return shorten(tree.text, SHOWN_TERM_LENGTH);
  if (tree.kind === "nodegroup") return `N@${shorten(tree.name)}`;
  return { and: "all of", or: "any of", not: "not", nobody: "(empty)" }[tree.kind];
}
