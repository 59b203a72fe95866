import { TargetError } from "./errors.ts";

/** `undefined` is undecided: the answer depends on facts that are missing. */
export type Verdict = boolean | undefined;

export type FactSource = "id" | "grains" | "pillar";

export interface TermNode {
  readonly kind: "term";
  /** The term's place among the target's terms, and so in a string of term results. */
  readonly index: number;
  readonly text: string;
  readonly reads: FactSource;
}

/** A parsed target, as plain JSON data. An empty nodegroup holds `nobody`. */
export type TargetTree =
  | TermNode
  | { readonly kind: "nobody" }
  | { readonly kind: "not"; readonly operand: TargetTree }
  | { readonly kind: "and" | "or"; readonly operands: readonly TargetTree[] }
  | { readonly kind: "nodegroup"; readonly name: string; readonly operand: TargetTree };

/** Of parentheses, `not` and nodegroups together. */
export const MAX_NESTING = 100;
/** One level of nesting can add a nodegroup, an `or` and an `and`. */
const MAX_TREE_DEPTH = 3 * (MAX_NESTING + 2);

/** Turns a tree into a function with Kleene's three-valued logic, given a function for each term. */
export function compileTree<Input>(
  tree: TargetTree,
  compileLeaf: (term: TermNode) => (input: Input) => Verdict,
): (input: Input) => Verdict {
  switch (tree.kind) {
    case "term":
      return compileLeaf(tree);
    case "nobody":
      return () => false;
    case "nodegroup":
      return compileTree(tree.operand, compileLeaf);
    case "not": {
      const operand = compileTree(tree.operand, compileLeaf);
      return (input) => {
        const verdict = operand(input);
        return verdict === undefined ? undefined : !verdict;
      };
    }
    default: {
      const operands = tree.operands.map((operand) => compileTree(operand, compileLeaf));
      const decisive = tree.kind === "or";
      return (input) => {
        let verdict: Verdict = !decisive;
        for (let at = 0; at < operands.length; at++) {
          const next = operands[at]?.(input);
          if (next === decisive) return decisive;
          if (next === undefined) verdict = undefined;
        }
        return verdict;
      };
    }
  }
}

const deciders = new WeakMap<TargetTree, (termResults: string) => Verdict>();

/** The verdict that follows from the result of `evaluateTerms`. */
export function decide(tree: TargetTree, termResults: string): Verdict {
  let decider = deciders.get(tree);
  if (!decider) {
    decider = compileTree(tree, (term) => (results: string) => readResult(results, term.index));
    deciders.set(tree, decider);
  }
  return decider(termResults);
}

function readResult(termResults: string, index: number): Verdict {
  const letter = termResults[index];
  if (letter === "t" || letter === "f") return letter === "t";
  if (letter === "u") return undefined;
  throw new TargetError(`The stored term results don't fit their target: term ${index + 1} has no result.`);
}

/** The tree as a compound target that needs no nodegroups. */
export function treeText(tree: TargetTree): string {
  switch (tree.kind) {
    case "term":
      return tree.text;
    case "nobody":
      return "not *";
    case "nodegroup":
      return treeText(tree.operand);
    case "not":
      return `not ${operandText(tree.operand)}`;
    default:
      return tree.operands.map(operandText).join(` ${tree.kind} `);
  }
}

function operandText(tree: TargetTree): string {
  let inner = tree;
  while (inner.kind === "nodegroup") inner = inner.operand;
  return inner.kind === "term" || tree.kind === "not" ? treeText(tree) : `( ${treeText(tree)} )`;
}

/** Validates a tree that was stored or sent, as plain objects or as `Map`s. */
export function parseTargetTree(stored: unknown): TargetTree {
  return parseNode(stored, 0);
}

function parseNode(stored: unknown, depth: number): TargetTree {
  if (typeof stored === "object" && stored !== null && depth <= MAX_TREE_DEPTH) {
    const fields: Record<string, unknown> = stored instanceof Map ? Object.fromEntries(stored) : stored;
    const { kind, index, text, reads, name, operand, operands } = fields;
    if (kind === "nobody") return { kind };
    if (kind === "not") return { kind, operand: parseNode(operand, depth + 1) };
    if (kind === "nodegroup" && typeof name === "string") {
      return { kind, name, operand: parseNode(operand, depth + 1) };
    }
    if ((kind === "and" || kind === "or") && Array.isArray(operands) && operands.length > 0) {
      return { kind, operands: operands.map((item) => parseNode(item, depth + 1)) };
    }
    const hasIndex = typeof index === "number" && Number.isInteger(index) && index >= 0;
    const hasSource = reads === "id" || reads === "grains" || reads === "pillar";
    if (kind === "term" && hasIndex && hasSource && typeof text === "string")
      return { kind, index, text, reads };
  }
  throw new TargetError("The stored target is damaged, or was written by a newer version of Brine.");
}
