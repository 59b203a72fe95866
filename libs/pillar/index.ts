export { compilePillarHere } from "./compile-here.ts";
export type * from "./types.ts";
