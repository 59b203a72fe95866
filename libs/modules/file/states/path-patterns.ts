import { listOf, optional, text } from "../../../execution/index.ts";
import { compilePattern, limitingTime } from "../../../host/files/index.ts";
import { compileGlob } from "../../../python/index.ts";

/** Globs, or regular expressions after `E@`. */
export const pathPatterns = optional(listOf(text));

/** The relative paths that any of the patterns matches. */
export function matching(paths: readonly string[], patterns: readonly string[] = []): Set<string> {
  if (patterns.length === 0) return new Set();
  return limitingTime(() => {
    const tests = patterns.map((pattern) => {
      if (!pattern.startsWith("E@")) return compileGlob(pattern);
      const regex = compilePattern(pattern.slice(2));
      return (path: string) => regex.test(path);
    });
    return new Set(paths.filter((path) => tests.some((test) => test(path))));
  });
}
