export { isLoopback, isPrivate, rangeOf, Subnet, subnet } from "./addresses.ts";
export { type FactTarget, matchFacts } from "./matcher.ts";
export { pureFunctions } from "./registry.ts";
