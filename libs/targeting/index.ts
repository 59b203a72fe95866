export { TargetError } from "./errors.ts";
export { type Explanation, explainDecision } from "./explain.ts";
export type { FactSet, MinionFacts } from "./facts.ts";
export { FleetIndex } from "./fleet-index.ts";
export { membersOf } from "./grouping.ts";
export type { TargetTerm } from "./parser.ts";
export {
  type CompiledTarget,
  compileTarget,
  isTargetType,
  TARGET_TYPES,
  type TargetSpec,
  type TargetType,
} from "./target.ts";
export { decide, type FactSource, parseTargetTree, type TargetTree, type Verdict } from "./tree.ts";
