import { errorAt, type Place, quoted, shorten, TermProblem } from "./errors.ts";
import { Nodegroups } from "./nodegroups.ts";
import { compileTerm, splitIds, type TermMatcher, type TermSpec, type TermType, termText } from "./terms.ts";
import { type FactSource, MAX_NESTING, type TargetTree } from "./tree.ts";
import { isHostList, isHostRegex, readWord, SPACE_PARENTHESES } from "./words.ts";

export interface TargetTerm {
  readonly text: string;
  readonly type: TermType;
  readonly reads: FactSource;
  /** The nodegroup in which the term first appears. */
  readonly nodegroup?: string;
}

const MAX_TERM_USES = 20_000;
const MAX_EXPANDED_LENGTH = 4_000_000;

interface Cursor extends Place {
  index: number;
}

/** Builds one target's tree, and collects its distinct terms. */
export class TargetParser {
  readonly terms: TargetTerm[] = [];
  readonly matchers: TermMatcher[] = [];
  readonly #leaves = new Map<string, TargetTree>();
  readonly #nodegroupsSetting: unknown;
  readonly #exactPillar: boolean;
  #nodegroups: Nodegroups | undefined;
  #termUses = 0;
  #expandedLength = 0;
  #nesting = 0;

  constructor(nodegroups: unknown, exactPillar = false) {
    this.#exactPillar = exactPillar;
    this.#nodegroupsSetting = nodegroups;
  }

  compound(words: readonly string[], groups: readonly string[] = []): TargetTree {
    const cursor = { words, index: 0, groups };
    const tree = this.#anyOf(cursor);
    if (cursor.index < words.length) {
      throw errorAt(cursor, 'unbalanced parentheses: this ")" closes nothing', 'Remove it, or add a "(".');
    }
    return tree;
  }

  term(written: TermSpec, place: Place): TargetTree {
    const isExact = this.#exactPillar && place.groups.length === 0;
    const spec: TermSpec =
      isExact && (written.type === "pillar" || written.type === "pillar_pcre")
        ? { ...written, type: "pillar_exact" }
        : written;
    this.#countUse(place);
    const key = JSON.stringify(spec);
    const known = this.#leaves.get(key);
    if (known) return known;
    const matcher = reportingAt(place, () => compileTerm(spec));
    const term = { text: termText(spec), reads: matcher.reads };
    const leaf = { kind: "term", index: this.terms.length, ...term } as const;
    const nodegroup = place.groups.at(-1);
    this.terms.push({ ...term, type: spec.type, ...(nodegroup !== undefined && { nodegroup }) });
    this.matchers.push(matcher);
    this.#leaves.set(key, leaf);
    return leaf;
  }

  nodegroup(name: string, place: Place): TargetTree {
    const groups = [...place.groups, name];
    if (place.groups.includes(name)) {
      const cycle = groups.slice(groups.indexOf(name)).map((group) => shorten(group));
      throw errorAt(
        place,
        `the nodegroups form a cycle: ${cycle.join(" -> ")}`,
        "Remove one of these references.",
      );
    }
    this.#nodegroups ??= new Nodegroups(this.#nodegroupsSetting);
    const nodegroups = this.#nodegroups;
    const words = reportingAt(place, () => nodegroups.wordsOf(name));
    for (const word of words) this.#expandedLength += word.length + 1;
    this.#countUse(place);
    const operand = this.#nested(place, () =>
      isHostList(words) ? this.#hostList(words, groups) : this.compound(words, groups),
    );
    return { kind: "nodegroup", name, operand };
  }

  #hostList(words: readonly string[], groups: readonly string[]): TargetTree {
    const ids = words.filter((word) => !isHostRegex(word)).flatMap(splitIds);
    const operands = ids.length > 0 ? [this.term({ type: "list", ids }, { words, index: 0, groups })] : [];
    for (const [index, pattern] of words.entries()) {
      if (isHostRegex(pattern)) operands.push(this.term({ type: "pcre", pattern }, { words, index, groups }));
    }
    return combine("or", operands);
  }

  #anyOf(cursor: Cursor): TargetTree {
    const operands = [this.#allOf(cursor)];
    while (skip(cursor, "or")) operands.push(this.#allOf(cursor));
    return combine("or", operands);
  }

  #allOf(cursor: Cursor): TargetTree {
    const operands = [this.#operand(cursor)];
    while (skip(cursor, "and") || cursor.words[cursor.index] === "not") operands.push(this.#operand(cursor));
    const next = cursor.words[cursor.index];
    if (next === undefined || next === "or" || next === ")") return combine("and", operands);
    throw errorAt(cursor, `an operator is missing before ${quoted(next)}`, missingOperatorRemedy(next));
  }

  #operand(cursor: Cursor): TargetTree {
    const place = { ...cursor };
    const word = cursor.words[cursor.index++];
    if (word === undefined || word === "and" || word === "or" || word === ")") throw missingTerm(place);
    if (word === "not") return { kind: "not", operand: this.#nested(place, () => this.#operand(cursor)) };
    if (word === "(") {
      const tree = this.#nested(place, () => this.#anyOf(cursor));
      if (skip(cursor, ")")) return tree;
      throw errorAt(
        place,
        'unbalanced parentheses: this "(" is never closed',
        `Add a ")". ${SPACE_PARENTHESES}`,
      );
    }
    const spec = reportingAt(place, () => readWord(word));
    return spec.type === "nodegroup" ? this.nodegroup(spec.name, place) : this.term(spec, place);
  }

  #nested(place: Place, parse: () => TargetTree): TargetTree {
    if (++this.#nesting > MAX_NESTING) {
      throw errorAt(place, `it is nested more than ${MAX_NESTING} levels deep`, "Flatten the expression.");
    }
    const tree = parse();
    this.#nesting--;
    return tree;
  }

  #countUse(place: Place): void {
    if (++this.#termUses <= MAX_TERM_USES && this.#expandedLength <= MAX_EXPANDED_LENGTH) return;
    throw errorAt(
      place,
      `it expands to more than ${MAX_TERM_USES} terms or ${MAX_EXPANDED_LENGTH} characters`,
      "Repeat nodegroups less, and name many minions in one list.",
    );
  }
}

function skip(cursor: Cursor, word: string): boolean {
  const found = cursor.words[cursor.index] === word;
  if (found) cursor.index++;
  return found;
}

function combine(kind: "and" | "or", operands: TargetTree[]): TargetTree {
  return operands.length > 1 ? { kind, operands } : (operands[0] ?? { kind: "nobody" });
}

function reportingAt<T>(place: Place, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof TermProblem ? errorAt(place, error.message, error.remedy) : error;
  }
}

function missingTerm(place: Place): Error {
  const [previous, word] = [place.words[place.index - 1], place.words[place.index]];
  if (previous === "(" && word === ")")
    return errorAt(place, "the parentheses are empty", "Put a term in them.");
  const problem =
    word === undefined ? `a term is missing after "${previous}"` : `a term is missing before "${word}"`;
  return errorAt(place, problem, "Add the term, or remove the dangling operator.");
}

function missingOperatorRemedy(word: string): string {
  if (/^(and|or|not|&&?|\|\|?|!)$/i.test(word)) return "The operators are and, or and not, in lower case.";
  if (/^(and|or|not)\(|^\)./.test(word)) return SPACE_PARENTHESES;
  return 'Join terms with "and" or "or". To match a space in a value, write ? (or \\s in a regex).';
}
