export * from "./judge.ts";
export * from "./policy.ts";
export * from "./rules.ts";
export * from "./tokens.ts";
