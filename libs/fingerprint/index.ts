export * from "./hash-file.ts";
export * from "./stamp.ts";
