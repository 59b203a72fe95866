export * from "./parameters.ts";
export * from "./private-folder.ts";
export * from "./program.ts";
