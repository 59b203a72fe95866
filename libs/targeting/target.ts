import { quoted, TargetError } from "./errors.ts";
import type { MinionFacts } from "./facts.ts";
import type { FleetIndex } from "./fleet-index.ts";
import { type Grouping, groupFleet, letterOf } from "./grouping.ts";
import { guardFleet } from "./match-guard.ts";
import { TargetParser, type TargetTerm } from "./parser.ts";
import { splitIds, TERM_LETTERS, type TermMatcher, type TermType } from "./terms.ts";
import { compileTree, type TargetTree, treeText, type Verdict } from "./tree.ts";
import { splitWords } from "./words.ts";

export type TargetType = TermType | "compound" | "nodegroup";

export const TARGET_TYPES = [...Object.keys(TERM_LETTERS), "compound", "nodegroup"] as readonly TargetType[];

export interface TargetSpec {
  /** One of `TARGET_TYPES`. */
  readonly type: string;
  /** An array holds the ids of a list, or the words of a compound target. */
  readonly expr: string | readonly string[];
  /** Between keys and value in the grain and pillar types; `:` by default. */
  readonly delimiter?: string | null | undefined;
  /** A plain object or a `Map`, from name to definition. */
  readonly nodegroups?: unknown;
  /** Reads each pillar term outside the nodegroups as `pillar_exact`. */
  readonly exactPillar?: boolean;
}

export interface CompiledTarget {
  /** The target's text, with nodegroups replaced by what they stand for. */
  readonly expanded: string;
  readonly tree: TargetTree;
  /** The distinct terms, in the order of `evaluateTerms`. */
  readonly terms: readonly TargetTerm[];
  readonly needsGrains: boolean;
  readonly needsPillar: boolean;
  /** Ids named in lists, whether they are selected or excluded. */
  readonly listedIds: readonly string[];
  /** When defined, the target is false for every other id. */
  readonly onlyIds: ReadonlySet<string> | undefined;
  /** The target is false for every id that doesn't begin with this. */
  readonly idPrefix: string;
  /** Like those below, it throws a `TargetError` when a pattern runs into its time limit. */
  matches(facts: MinionFacts): Verdict;
  /** One letter for each term: `t`, `f`, or `u` for undecided. */
  evaluateTerms(facts: MinionFacts): string;
  matchAll(fleet: readonly MinionFacts[]): Verdict[];
  evaluateAll(fleet: readonly MinionFacts[]): string[];
  /** As `evaluateAll`, with equal results in one group. An index of these minions spares most of the matching. */
  groupAll(fleet: readonly MinionFacts[], index?: FleetIndex): Grouping;
}

/**
 * Parses and checks a whole target, or throws a `TargetError`.
 *
 * @example compileTarget({ type: "compound", expr: "web* and G@os:Debian" }).matches({ id: "web1" }) // undefined
 */
export function compileTarget(spec: TargetSpec): CompiledTarget {
  const parser = new TargetParser(spec.nodegroups, spec.exactPillar);
  const tree = parseSpec(spec, parser);
  const { terms, matchers } = parser;
  const matches = compileTree(tree, ({ index }) => (matchers[index] as TermMatcher).test);
  const evaluateTerms = (facts: MinionFacts) => matchers.map(({ test }) => letterOf(test(facts))).join("");
  const mayBeSlow = matchers.some((matcher) => matcher.mayBeSlow);
  const overFleet = <T>(fleet: readonly MinionFacts[], work: () => T) =>
    mayBeSlow ? guardFleet(fleet.length * terms.length, work) : work();
  return {
    expanded:
      spec.type === "compound" || spec.type === "nodegroup" ? treeText(tree) : [spec.expr].flat().join(","),
    tree,
    terms,
    needsGrains: terms.some((term) => term.reads === "grains"),
    needsPillar: terms.some((term) => term.reads === "pillar"),
    listedIds: [...new Set(matchers.flatMap(({ listed, ids }) => (listed && ids ? [...ids] : [])))],
    onlyIds: possibleIds(tree, matchers),
    idPrefix: prefixOfIds(tree, matchers),
    matches,
    evaluateTerms,
    matchAll: (fleet) => overFleet(fleet, () => fleet.map(matches)),
    evaluateAll: (fleet) => overFleet(fleet, () => fleet.map(evaluateTerms)),
    groupAll(fleet, index) {
      // The time limit stops work at any point, so the index is brought up to date outside it.
      const placed = index?.place(fleet);
      return overFleet(fleet, () => groupFleet(matchers, fleet, placed));
    },
  };
}

export function isTargetType(type: unknown): type is TargetType {
  return TARGET_TYPES.includes(type as TargetType);
}

function parseSpec({ type, expr, delimiter }: TargetSpec, parser: TargetParser): TargetTree {
  if (!isTargetType(type)) {
    throw new TargetError(
      `The target type ${quoted(String(type))} is not supported. Use one of: ${TARGET_TYPES.join(", ")}.`,
    );
  }
  const entries: unknown[] = [expr].flat();
  if (!entries.every((entry) => typeof entry === "string")) {
    throw new TargetError(
      "A target must be text or a list of texts. Quote what would be read as another type.",
    );
  }
  if (entries.every((entry) => entry.trim() === "")) {
    throw new TargetError("The target is empty. Name the minions, or write '*' for all of them.");
  }
  if (type === "compound") return parser.compound(typeof expr === "string" ? splitWords(expr) : entries);
  const place = { words: [entries.join(",")], index: 0, groups: [] };
  if (type === "list") {
    return parser.term(
      { type, ids: typeof expr === "string" ? splitIds(expr) : entries.filter(Boolean) },
      place,
    );
  }
  const [pattern = "", ...others] = entries;
  if (others.length > 0) {
    throw new TargetError(`A ${type} target is one text, not a list. Use the list or the compound type.`);
  }
  if (type === "nodegroup") return parser.nodegroup(pattern, place);
  if (!/^(grain|pillar)/.test(type)) return parser.term({ type, pattern }, place);
  if (delimiter === "" || typeof (delimiter ?? "") !== "string") {
    throw new TargetError('The delimiter must be one or more characters, such as ":" or "|".');
  }
  return parser.term({ type, pattern, delimiter: delimiter ?? undefined }, place);
}

function possibleIds(tree: TargetTree, matchers: readonly TermMatcher[]): ReadonlySet<string> | undefined {
  switch (tree.kind) {
    case "term":
      return matchers[tree.index]?.ids;
    case "nobody":
      return new Set();
    case "not":
      return undefined;
    case "nodegroup":
      return possibleIds(tree.operand, matchers);
    default: {
      const sets = tree.operands.flatMap((operand) => possibleIds(operand, matchers) ?? []);
      if (tree.kind === "or") {
        return sets.length < tree.operands.length ? undefined : new Set(sets.flatMap((ids) => [...ids]));
      }
      return sets[0] && new Set([...sets[0]].filter((id) => sets.every((ids) => ids.has(id))));
    }
  }
}

function prefixOfIds(tree: TargetTree, matchers: readonly TermMatcher[]): string {
  if (tree.kind === "term") return matchers[tree.index]?.idPrefix ?? "";
  if (tree.kind === "nodegroup") return prefixOfIds(tree.operand, matchers);
  if (tree.kind === "not" || tree.kind === "nobody") return "";
  const prefixes = tree.operands.map((operand) => prefixOfIds(operand, matchers));
  return prefixes.reduce(tree.kind === "or" ? commonStart : (a, b) => (b.length > a.length ? b : a));
}

function commonStart(left: string, right: string): string {
  let length = 0;
  while (length < left.length && left[length] === right[length]) length++;
  return left.slice(0, length);
}
