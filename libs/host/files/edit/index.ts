export * from "./block.ts";
export * from "./comment.ts";
export * from "./edit-file.ts";
export * from "./line.ts";
export * from "./params.ts";
export * from "./replace.ts";
