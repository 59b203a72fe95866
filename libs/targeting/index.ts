export { TargetError } from "./errors.ts";
export { type Explanation, explainDecision } from "./explain.ts";
export type { FactSet, MinionFacts } from "./facts.ts";
export { compileGlob, globMatches, globToRegExp } from "./glob.ts";
export type { TargetTerm } from "./parser.ts";
export { compilePythonRegex, expandReplacement, PythonRegexError, type RegexFlags } from "./python-regex.ts";
export {
  compileTarget,
  isTargetType,
  TARGET_TYPES,
  type Target,
  type TargetSpec,
  type TargetType,
} from "./target.ts";
export { TimeLimitError, withTimeLimit } from "./time-limit.ts";
export { decide, type FactSource, parseTargetTree, type TargetTree, type Verdict } from "./tree.ts";
