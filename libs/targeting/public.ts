// `brine/targeting`: the matcher, and the pattern compilers that it has always offered.
export {
  compileGlob,
  compilePythonRegex,
  expandReplacement,
  globMatches,
  globToRegExp,
  PythonRegexError,
  type RegexFlags,
  TimeLimitError,
  withTimeLimit,
} from "../python/index.ts";
export * from "./index.ts";
export type { CompiledTarget as Target } from "./target.ts";
