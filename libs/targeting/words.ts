import { globTokens } from "../python/index.ts";
import { quoted, TermProblem } from "./errors.ts";
import { splitIds, type TermSpec } from "./terms.ts";

export const OPERATORS: readonly string[] = ["and", "or", "not", "(", ")"];
export const SPACE_PARENTHESES = "Parentheses need spaces around them, as in: not ( web* or db* )";

const PREFIX = /^(?:([GPIJ])(.)|([A-Z])|[LNSER]([^\w*?]))@/su;
const PREFIXED_TYPES: Record<string, TermSpec["type"] | "nodegroup"> = {
  G: "grain",
  P: "grain_pcre",
  I: "pillar",
  J: "pillar_pcre",
  L: "list",
  N: "nodegroup",
  S: "ipcidr",
  E: "pcre",
};
const KNOWN_PREFIXES = "Use one of G@, P@, I@, J@, L@, N@, S@ or E@.";

export function splitWords(text: string): string[] {
  return text.split(/\s+/).filter(Boolean);
}

/** Reads a word of a compound target that is not an operator. */
export function readWord(word: string): TermSpec | { type: "nodegroup"; name: string } {
  const prefix = PREFIX.exec(word);
  if (!prefix) {
    if (word === "") throw new TermProblem("a word is empty", "Remove the empty entry.");
    // As a glob, "(web*)" would match nobody, and so "not (web*)" everybody.
    if (/^(not)?\(/.test(word))
      throw new TermProblem(`${quoted(word)} is joined to a parenthesis`, SPACE_PARENTHESES);
    return { type: "glob", pattern: balanced(word) };
  }
  const [text, delimitedLetter, delimiter, plainLetter, strayDelimiter] = prefix;
  if (strayDelimiter) throw new TermProblem("only G, P, I and J take a delimiter", `Write ${word[0]}@.`);
  if (plainLetter === "R") throw new TermProblem("range targets (R@) are not supported", KNOWN_PREFIXES);
  const type = PREFIXED_TYPES[delimitedLetter ?? plainLetter ?? ""];
  if (!type) throw new TermProblem(`${quoted(text)} is an unknown engine prefix`, KNOWN_PREFIXES);
  const pattern = word.slice(text.length);
  if (pattern === "") {
    throw new TermProblem(
      `${quoted(text)} has no pattern`,
      "Write the pattern right after the @, with no space.",
    );
  }
  if (type === "nodegroup") return { type, name: balanced(pattern) };
  if (type === "list") return { type, ids: splitIds(balanced(pattern)) };
  return { type, pattern: type.endsWith("pcre") ? pattern : balanced(pattern), delimiter };
}

function balanced(pattern: string): string {
  if (!/[()]/.test(pattern)) return pattern;
  let open = 0;
  for (const token of globTokens(pattern)) {
    if (token === "(") open++;
    if (token === ")" && --open < 0) break;
  }
  if (open === 0) return pattern;
  throw new TermProblem(
    `${quoted(pattern)} has an unbalanced parenthesis`,
    `${SPACE_PARENTHESES}. In a pattern, write a lone one as [(] or [)].`,
  );
}

/** Whether a nodegroup's words are host names and host regexes, not a compound target. */
export function isHostList(words: readonly string[]): boolean {
  return !words.some(
    (word) => OPERATORS.includes(word) || word.includes("*") || PREFIX.test(word.replace(/^\(+/, "")),
  );
}

export function isHostRegex(word: string): boolean {
  return /[()[\]{}\\?]/.test(word);
}
