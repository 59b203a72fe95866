export type * from "./context.ts";
export * from "./definition.ts";
export * from "./errors.ts";
export * from "./parameters.ts";
export * from "./signature.ts";
