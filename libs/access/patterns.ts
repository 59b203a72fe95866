import { RequestError } from "../protocol/index.ts";
import { compileAnchoredRegex, TimeLimitError, withTimeLimit } from "../python/index.ts";

const MATCH_LIMIT_MS = 250;
const MAX_COMPILED = 10_000;

export type Matcher = (text: string) => boolean;

const compiled = new Map<string, Matcher>();

/** Python's `re.fullmatch`. It throws a `PythonRegexError` for a bad pattern. A match that takes too long is refused. */
export function wholeMatcher(pattern: string): Matcher {
  const known = compiled.get(pattern);
  if (known) return known;
  const { regex, safeLength } = compileAnchoredRegex(pattern, {});
  const whole = new RegExp(`${regex.source}$`, regex.flags);
  const matcher: Matcher = (text) => (text.length <= safeLength ? whole.test(text) : testInTime(whole, text));
  if (compiled.size >= MAX_COMPILED) compiled.clear();
  compiled.set(pattern, matcher);
  return matcher;
}

function testInTime(regex: RegExp, text: string): boolean {
  try {
    return withTimeLimit(MATCH_LIMIT_MS, () => regex.test(text));
  } catch (error) {
    if (!(error instanceof TimeLimitError)) throw error;
    const problem = `A pattern in the access rules took over ${MATCH_LIMIT_MS} ms on this request, so nothing was done`;
    throw new RequestError("refused", `${problem}. Try again, or ask an admin to simplify the pattern.`);
  }
}
