import {
  compilePythonRegex,
  expandReplacement,
  globMatches,
  PythonRegexError,
  TimeLimitError,
  withTimeLimit,
} from "../../python/index.ts";
import { refuse } from "../errors.ts";
import { checkClock, checkTextLength, MAX_REGEX_MS, spend } from "../limits.ts";
import { type Builtin, type Builtins, plain, takes } from "../values/builtin.ts";
import { asText, iterate } from "../values/coerce.ts";
import { type Item, Tuple, truth } from "../values/item.ts";

/** `mode` is `y` to match at the start only, or `g` to find every match. */
function compile(
  pattern: Item,
  mode: "" | "y" | "g",
  ignoreCase: Item = false,
  multiline: Item = false,
): RegExp {
  const regex = compilePythonRegex(asText(pattern), {
    ignoreCase: truth(ignoreCase),
    multiline: truth(multiline),
  });
  return new RegExp(regex, regex.flags + mode);
}

export function guarded<T>(work: () => T): T {
  spend(20);
  checkClock();
  try {
    return withTimeLimit(MAX_REGEX_MS, work);
  } catch (error) {
    if (error instanceof TimeLimitError) {
      refuse(`exceeded the regular expression time limit of ${MAX_REGEX_MS} ms; simplify the pattern`);
    }
    if (!(error instanceof PythonRegexError)) throw error;
    // The error's own message may quote the pattern, which may be pillar.
    return refuse(
      `was given a regular expression or replacement that is ${error.unsupported ? "unsupported" : "invalid"}`,
    );
  }
}

function searching(mode: "" | "y", report: (match: RegExpExecArray | null) => Item): Builtin {
  return takes("rgx ignorecase? multiline?", (text, pattern, ignoreCase, multiline) =>
    report(guarded(() => compile(pattern, mode, ignoreCase, multiline).exec(asText(text)))),
  );
}

function groupsOf(match: RegExpExecArray | null): Item {
  return match && new Tuple(match.slice(1).map((group) => group ?? null));
}

function replaceAll(text: string, regex: RegExp, replacement: string): string {
  let result = "";
  let end = 0;
  for (const match of text.matchAll(regex)) {
    result += text.slice(end, match.index) + expandReplacement(replacement, match);
    checkTextLength(result.length);
    end = match.index + match[0].length;
  }
  return result + text.slice(end);
}

/** Each entry is tried as a glob, then as a regular expression. */
function isListed(text: string, entries: Item): boolean {
  return (typeof entries === "string" ? [entries] : iterate(entries)).map(asText).some((entry) =>
    guarded(() => {
      try {
        return globMatches(entry, text) || compile(`${entry}\\Z`, "y").test(text);
      } catch (error) {
        if (error instanceof PythonRegexError && !error.unsupported) return false;
        throw error;
      }
    }),
  );
}

export const MATCH_TEST = searching("y", (match) => match !== null);

export const REGEX_FILTERS: Builtins = {
  check_whitelist_blacklist: takes(
    "whitelist? blacklist?",
    (text, allowed = null, denied = null) =>
      !(truth(denied) && isListed(asText(text), denied)) &&
      (!truth(allowed) || isListed(asText(text), allowed)),
  ),
  regex_escape: plain((text) => asText(text).replace(/[()[\]{}?*+\-|^$\\.&~# \t\n\r\v\f]/g, "\\$&")),
  regex_match: searching("y", groupsOf),
  regex_replace: takes(
    "rgx val ignorecase? multiline?",
    (text, pattern, replacement, ignoreCase, multiline) =>
      guarded(() =>
        replaceAll(asText(text), compile(pattern, "g", ignoreCase, multiline), asText(replacement)),
      ),
  ),
  regex_search: searching("", groupsOf),
};
