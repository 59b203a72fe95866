export { type FactTarget, matchFacts } from "./matcher.ts";
export { pureFunctions } from "./registry.ts";
