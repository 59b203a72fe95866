export type * from "./context.ts";
export * from "./definition.ts";
export * from "./errors.ts";
export * from "./parameters.ts";
export * from "./shorthands.ts";
export * from "./signature.ts";
export * from "./state-function.ts";
export * from "./usage.ts";
