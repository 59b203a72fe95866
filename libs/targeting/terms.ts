import { compileAnchoredRegex, compileGlob, isLiteralGlob, PythonRegexError } from "../python/index.ts";
import { caselessEquality, caselessGlob } from "./caseless.ts";
import { quoted, TermProblem } from "./errors.ts";
import type { FactSet, MinionFacts } from "./facts.ts";
import { compileKeyPath, onlyKeyOf, type TextTest } from "./key-path.ts";
import { guardMatch } from "./match-guard.ts";
import { compileSubnet } from "./subnet.ts";
import type { FactSource, Verdict } from "./tree.ts";

/** Each kind of term, with its letter in a compound target. */
export const TERM_LETTERS = {
  glob: "",
  list: "L",
  pcre: "E",
  grain: "G",
  grain_pcre: "P",
  pillar: "I",
  pillar_pcre: "J",
  pillar_exact: "I",
  ipcidr: "S",
} as const;

export type TermType = keyof typeof TERM_LETTERS;

export type TermSpec =
  | { type: "list"; ids: readonly string[] }
  | { type: Exclude<TermType, "list">; pattern: string; delimiter?: string | undefined };

export interface TermMatcher {
  readonly reads: FactSource;
  readonly test: (facts: MinionFacts) => Verdict;
  /** Every id that the term can select, when they can be listed. */
  readonly ids?: ReadonlySet<string>;
  readonly listed?: boolean;
  /** What every id that the term can select begins with. */
  readonly idPrefix?: string;
  /** The one grain that it reads, if that is known. */
  readonly grain?: string | undefined;
  /** Whether a whole fleet should be matched under a time limit. */
  readonly mayBeSlow?: boolean;
}

const MAX_GLOB_LENGTH = 2000;
const MAX_KEY_PARTS = 64;
const QUICK_KEY_PARTS = 12;
const QUICK_STAR_KEYS = 3;

/** The term as a word of a compound target. */
export function termText(spec: TermSpec): string {
  if (spec.type === "list") return `L@${spec.ids.join(",")}`;
  if (spec.type === "glob") return spec.pattern;
  const delimiter = spec.delimiter === ":" ? "" : (spec.delimiter ?? "");
  return `${TERM_LETTERS[spec.type]}${delimiter}@${spec.pattern}${spec.type === "pillar_exact" ? " (exact)" : ""}`;
}

export function splitIds(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

export function compileTerm(spec: TermSpec): TermMatcher {
  if (spec.type === "list") {
    const ids = new Set(spec.ids);
    if (ids.size === 0)
      throw new TermProblem("the list is empty", "Name at least one minion, as in web1,web2.");
    return { reads: "id", test: (facts) => ids.has(facts.id), ids, listed: true };
  }
  const { type, pattern, delimiter = ":" } = spec;
  if (pattern.length > MAX_GLOB_LENGTH && !type.endsWith("pcre")) {
    throw new TermProblem(
      `the pattern is over ${MAX_GLOB_LENGTH} characters long`,
      "Use a list or a nodegroup.",
    );
  }
  const reads = type.startsWith("pillar") ? "pillar" : "grains";
  switch (type) {
    case "glob":
      return {
        ...onId(compileGlob(pattern)),
        ...(isLiteralGlob(pattern) && { ids: new Set([pattern]) }),
        idPrefix: pattern.replace(/[*?[].*/s, ""),
      };
    case "pcre": {
      const test = tryRegex(pattern, false);
      if (test instanceof TermProblem) throw test;
      return { ...onId(test), mayBeSlow: true };
    }
    case "ipcidr": {
      const { test, grain } = compileSubnet(pattern);
      return onFacts("grains", test, grain);
    }
    case "grain_pcre":
    case "pillar_pcre":
      return { ...onKeyPathRegex(reads, pattern, delimiter), mayBeSlow: true };
    default:
      return onKeyPath(reads, pattern, delimiter, type === "pillar_exact" ? caselessEquality : caselessGlob);
  }
}

function onId(test: TextTest): TermMatcher {
  return { reads: "id", test: (facts) => test(facts.id) };
}

function onFacts(reads: "grains" | "pillar", test: (facts: FactSet) => boolean, key?: string): TermMatcher {
  if (reads === "grains")
    return { reads, grain: key, test: ({ grains }) => (grains ? test(grains) : undefined) };
  return { reads, test: ({ pillar }) => (pillar ? test(pillar) : undefined) };
}

function onKeyPath(
  reads: "grains" | "pillar",
  text: string,
  delimiter: string,
  compilePattern: (pattern: string) => TextTest,
): TermMatcher {
  const keys = text.split(delimiter);
  if (keys.length < 2) {
    throw new TermProblem(
      `${quoted(text)} has no delimiter ${quoted(delimiter)} between key and value`,
      `Write key${delimiter}value, or ${quoted(`${text}${delimiter}*`)} for any value.`,
    );
  }
  if (keys.length > MAX_KEY_PARTS) {
    throw new TermProblem(`the term has over ${MAX_KEY_PARTS} delimited parts`, "Choose another delimiter.");
  }
  const test = compileKeyPath(keys, delimiter, compilePattern);
  // The ways to split a long path, or to place many * keys, grow exponentially on deep data.
  if (keys.length <= QUICK_KEY_PARTS && keys.filter((key) => key === "*").length <= QUICK_STAR_KEYS) {
    return onFacts(reads, test, onlyKeyOf(keys));
  }
  return { ...onFacts(reads, (facts) => guardMatch(text, () => test(facts))), mayBeSlow: true };
}

/** The delimiter may be part of the regex, so the term is bad only if no split gives a valid one. */
function onKeyPathRegex(reads: "grains" | "pillar", text: string, delimiter: string): TermMatcher {
  const attempts: (TextTest | TermProblem)[] = [];
  const matcher = onKeyPath(reads, text, delimiter, (pattern) => {
    const attempt = tryRegex(pattern, true);
    attempts.push(attempt);
    return attempt instanceof TermProblem ? () => false : attempt;
  });
  if (attempts.every((attempt) => attempt instanceof TermProblem)) throw attempts[0];
  return matcher;
}

function tryRegex(pattern: string, ignoreCase: boolean): TextTest | TermProblem {
  try {
    const { regex, safeLength } = compileAnchoredRegex(pattern, { ignoreCase });
    return (text) =>
      text.length <= safeLength ? regex.test(text) : guardMatch(pattern, () => regex.test(text));
  } catch (error) {
    if (!(error instanceof PythonRegexError)) throw error;
    const problem = new TermProblem(
      `${quoted(pattern)} is a bad regex: ${error.message}`,
      "Use Python's regex syntax, with a backslash before a character that is meant literally.",
    );
    // Python would run this split, so passing over it could select other minions than Salt does.
    if (error.unsupported) throw problem;
    return problem;
  }
}
