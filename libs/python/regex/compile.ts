import { CONTROL_ESCAPES, parseRegex } from "./parser.ts";
import { PythonRegexError, type RegexFlags, type RegexNode, worstCasePaths } from "./tree.ts";
import { writeRegex } from "./writer.ts";

export { PythonRegexError, type RegexFlags };

const MAX_PATTERN_LENGTH = 30_000;
/** Well under a millisecond of backtracking. */
const HARMLESS_PATHS = 100_000;

/**
 * Translates Python `re` syntax. The result is unanchored and keeps no state; add `y` to a copy for
 * `re.match`, or `g` for `re.sub`. Run it under `withTimeLimit` when a user wrote the pattern.
 *
 * @example compilePythonRegex("(?P<n>\\d{,2})\\Z").exec("web01")?.groups?.n // "01"
 */
export function compilePythonRegex(source: string, flags: RegexFlags = {}): RegExp {
  return translate(source, flags).regex;
}

/** Python's `re.match`, with the length of text up to which it is sure to be quick (-1 if there is none). */
export function compileAnchoredRegex(
  source: string,
  flags: RegexFlags,
): { regex: RegExp; safeLength: number } {
  const { tree, regex } = translate(source, flags);
  let safeLength = -1;
  for (let length = 4; length < HARMLESS_PATHS; length = Math.ceil(length * 1.5)) {
    if (worstCasePaths(tree, length) > HARMLESS_PATHS) break;
    safeLength = length;
  }
  return { regex: new RegExp(`^(?:${regex.source})`, regex.flags), safeLength };
}

function translate(source: string, flags: RegexFlags): { tree: RegexNode; regex: RegExp } {
  if (source.length > MAX_PATTERN_LENGTH) {
    throw new PythonRegexError(`a pattern over ${MAX_PATTERN_LENGTH} characters is not supported`, true);
  }
  const tree = parseRegex(source, flags);
  return { tree, regex: writeRegex(tree) };
}

const TEMPLATE_ESCAPE = /\\(?:g<([^>]*)>|(0[0-7]{0,2}|[0-7]{3})|(\d\d?)|(.|$))/gs;

/** Fills in a template of Python's `re.sub`: `\1`, `\g<1>`, `\g<name>` and character escapes. */
export function expandReplacement(template: string, match: RegExpMatchArray | RegExpExecArray): string {
  return template.replace(
    TEMPLATE_ESCAPE,
    (text, name?: string, octal?: string, number?: string, other = "") => {
      const group = name ?? number;
      if (group !== undefined) return groupText(match, group);
      if (other === "\\") return other;
      const code = octal ? Number.parseInt(octal, 8) : CONTROL_ESCAPES[other];
      if (code !== undefined && code <= 0o377) return String.fromCharCode(code);
      if (/^[a-zA-Z]?$/.test(other)) throw new PythonRegexError(`"${text}" is a bad escape in a replacement`);
      return text;
    },
  );
}

function groupText(match: RegExpMatchArray | RegExpExecArray, group: string): string {
  if (/^\d+$/.test(group) && Number(group) < match.length) return match[Number(group)] ?? "";
  if (match.groups && Object.hasOwn(match.groups, group)) return match.groups[group] ?? "";
  throw new PythonRegexError(`the replacement names group "${group}", which the pattern doesn't have`);
}
