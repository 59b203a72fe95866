import {
  type CharacterSet,
  type CodeRange,
  PythonRegexError,
  type RegexFlags,
  type RegexNode,
} from "./tree.ts";

const UNICODE_WORD = "\\p{L}\\p{N}_";
const UNICODE_CATEGORIES: Record<string, string> = {
  d: "\\p{Nd}",
  s: "\\p{White_Space}\\x1c-\\x1f",
  w: UNICODE_WORD,
};
const ASCII_CATEGORIES: Record<string, string> = { d: "0-9", s: "\\t-\\r ", w: "A-Za-z0-9_" };
const LAST_CASED_CODE = 0x1e943;
/** Each takes V8 about 0.4 ms to compile, and no time limit can interrupt that. */
const MAX_WORD_CLASSES = 1000;
const MAX_BRACKETS = 4000;

/** A JavaScript regex with the tree's meaning, and the same group numbers and names. */
export function writeRegex(tree: RegexNode): RegExp {
  // Node 20 has no scoped flags, so a pattern that ignores case only in part gets both cases spelt out.
  const foldsCase = ignoresCaseThroughout(tree);
  const source = write(tree, foldsCase, new Set());
  if (source.split(UNICODE_WORD).length > MAX_WORD_CLASSES) {
    throw new PythonRegexError("so many \\w and \\b are not supported; add (?a), or use repeat counts", true);
  }
  if (source.split(/[[(]/).length > MAX_BRACKETS) {
    throw new PythonRegexError("a pattern with so many classes and anchors is not supported", true);
  }
  return new RegExp(source, foldsCase ? "iu" : "u");
}

export function writeCode(code: number): string {
  const character = String.fromCodePoint(code);
  return /\w/.test(character) ? character : `\\u{${code.toString(16)}}`;
}

export function writeRanges(ranges: readonly CodeRange[]): string {
  return ranges.map(([a, b]) => (a === b ? writeCode(a) : `${writeCode(a)}-${writeCode(b)}`)).join("");
}

function ignoresCaseThroughout(node: RegexNode): boolean {
  if ("items" in node) return node.items.every(ignoresCaseThroughout);
  if ("body" in node) return ignoresCaseThroughout(node.body);
  return Boolean(node.flags.ignoreCase) && !node.flags.ascii;
}

/** `captured` holds the groups that are sure to have matched by this point. */
function write(node: RegexNode, foldsCase: boolean, captured: Set<number>): string {
  switch (node.kind) {
    case "set":
      return writeSet(node, foldsCase);
    case "anchor":
      return writeAnchor(node.symbol, node.flags);
    case "sequence":
      return node.items.map((item) => write(item, foldsCase, captured)).join("");
    case "choice":
      return `(?:${node.items.map((item) => write(item, foldsCase, new Set(captured))).join("|")})`;
    case "capture":
      captured.add(node.number);
      return `(${node.name ? `?<${node.name}>` : ""}${write(node.body, foldsCase, captured)})`;
    case "look":
      return `(?${node.opener}${write(node.body, foldsCase, node.opener.endsWith("!") ? new Set(captured) : captured)})`;
    case "repeat": {
      const body = write(node.body, foldsCase, node.min === 0 ? new Set(captured) : captured);
      return `(?:${body}){${node.min},${node.max === Infinity ? "" : node.max}}${node.lazy ? "?" : ""}`;
    }
    case "reference": {
      if (node.flags.ignoreCase && !foldsCase) refuseReference("in a pattern that ignores case only in part");
      const reference = `(?:\\${node.to.number})`;
      if (captured.has(node.to.number)) return reference;
      if (node.width[0] === 0) refuseReference("to an optional group that can be empty");
      // Python fails on a group that took no part, where JavaScript matches "". Only that can match at the end.
      return `(?=[^]*$(?!${reference}))${reference}`;
    }
  }
}

function refuseReference(where: string): never {
  throw new PythonRegexError(`a back-reference ${where} is not supported; rewrite the pattern`, true);
}

function writeAnchor(symbol: string, flags: RegexFlags): string {
  const word = flags.ascii ? "\\w" : `[${UNICODE_WORD}]`;
  switch (symbol) {
    case "^":
      return flags.multiline ? "(?<=^|\\n)" : "^";
    case "$":
      return flags.multiline ? "(?=\\n|$)" : "(?=\\n?$)";
    case "\\A":
      return "^";
    case "\\Z":
      return "$";
    case "\\b":
      return `(?:(?<=${word})(?!${word})|(?<!${word})(?=${word}))`;
    default:
      // V8 also tries the middle of a surrogate pair, where it sees no character on either side.
      return `(?:(?=[^])|(?<=[^])$)(?:(?<=${word})(?=${word})|(?<!${word})(?!${word}))`;
  }
}

function writeSet(set: CharacterSet, foldsCase: boolean): string {
  const { flags } = set;
  const table = flags.ascii ? ASCII_CATEGORIES : UNICODE_CATEGORIES;
  const ranges = flags.ignoreCase && !foldsCase ? withOtherCases(set.ranges, flags) : set.ranges;
  const members = writeRanges(ranges) + set.categories.map((letter) => table[letter] ?? "").join("");
  const complements = set.categories
    .filter((letter) => !(letter in table))
    .map((letter) => `[^${table[letter.toLowerCase()]}]`);
  const [only] = ranges;
  if (!set.negated && set.categories.length === 0 && only && members === writeCode(only[0])) return members;
  if (complements.length === 0) return `[${set.negated ? "^" : ""}${members}]`;
  if (complements.length === 1 && members === "" && !set.negated) return complements.join("");
  // A look-ahead, since a plain choice between overlapping sets would multiply backtracking.
  return `(?${set.negated ? "!" : "="}[${members}]|${complements.join("|")})[^]`;
}

function withOtherCases(ranges: readonly CodeRange[], flags: RegexFlags): CodeRange[] {
  const widened = [...ranges];
  const limit = flags.ascii ? 0x7f : LAST_CASED_CODE;
  for (const [first, last] of ranges) {
    for (let code = first; code <= Math.min(last, limit); code++) {
      const character = String.fromCodePoint(code);
      for (const variant of [character.toLowerCase(), character.toUpperCase()]) {
        const other = variant.codePointAt(0) ?? code;
        if (variant.length === character.length && (other < first || other > last))
          widened.push([other, other]);
      }
    }
  }
  return widened;
}
